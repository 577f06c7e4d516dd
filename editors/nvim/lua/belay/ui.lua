-- What all of the plugin's windows share.
local M = {}

for group, link in pairs({
  BelayUser = 'Title',
  BelayTool = 'Function',
  BelayDim = 'Comment',
  BelayNotice = 'DiagnosticWarn',
  BelayError = 'DiagnosticError',
  BelayWorking = 'DiagnosticInfo',
  BelayPassed = 'DiagnosticOk',
  BelayAdded = 'DiffAdd',
  BelayRemoved = 'DiffDelete',
}) do
  vim.api.nvim_set_hl(0, group, { link = link, default = true })
end

---The options of a window that shows no file.
M.plain = {
  number = false,
  relativenumber = false,
  signcolumn = 'no',
  foldcolumn = '0',
  list = false,
  spell = false,
  colorcolumn = '',
  wrap = true,
  linebreak = true,
}

---@param text string
---@param level? integer
function M.notify(text, level)
  vim.notify('Belay: ' .. text, level or vim.log.levels.INFO)
end

---Gives news that the user is not waiting for, in one line. Anything longer, or on top of an earlier message,
---would bring the hit-enter prompt, during which Neovim answers no server.
---@param text string
---@param level? integer
function M.announce(text, level)
  local brief, more = M.lines(vim.trim(text))[1]:gsub('%c', ' '), '… (more in :Belay)'
  local room = vim.v.echospace - #'Belay: ' - 1
  if brief ~= vim.trim(text) or vim.fn.strdisplaywidth(brief) > room then
    brief = vim.fn.matchstr(brief, ('^.*\\%%<%dv'):format(math.max(2, room - #more))) .. more
  end
  vim.cmd.redraw()
  M.notify(brief, level)
end

---Drops parts from the end of a line until it fits.
---@param text string Its parts are divided by " · ".
---@param width integer
---@return string
function M.fit(text, width)
  local parts = vim.split(text, ' · ', { plain = true })
  while parts[2] and vim.fn.strdisplaywidth(table.concat(parts, ' · ')) > width do
    table.remove(parts)
  end
  return table.concat(parts, ' · ')
end

---Shows a passing line of help, which is kept in no history.
---@param text string
function M.hint(text)
  vim.cmd.redraw()
  vim.api.nvim_echo({ { M.fit(text, vim.v.echospace - 1) } }, false, {})
end

---@param text string
function M.warn(text)
  M.notify(text, vim.log.levels.WARN)
end

---Splits text into lines, without their endings.
---@param text string
---@return string[]
function M.lines(text)
  return vim.split((text:gsub('\r\n', '\n'):gsub('\n$', '')), '\n', { plain = true })
end

---@param text string
---@return string
function M.one_line(text)
  return (text:gsub('[%s%c]+', ' '))
end

---Returns a text as one line that fits a width.
---@param text string
---@param width integer
---@return string
function M.shorten(text, width)
  text = M.one_line(text)
  if vim.fn.strdisplaywidth(text) <= width then
    return text
  end
  return vim.fn.matchstr(text, ('^.*\\%%<%dv'):format(width + 1)) .. '…'
end

---Returns a number with its noun, as in "1 line" and "2 lines".
---@param n integer
---@param noun string
---@return string
function M.count(n, noun)
  return ('%d %s%s'):format(n, noun, n == 1 and '' or 's')
end

---Makes a buffer that is no file, and in which no text can act.
---@param name? string
---@return integer
function M.scratch(name)
  local buf = vim.api.nvim_create_buf(false, true)
  vim.bo[buf].modeline = false
  if name then
    pcall(vim.api.nvim_buf_set_name, buf, name) -- an unloaded one may still have the name
  end
  return buf
end

---@param buf integer
---@param first integer From zero.
---@param lines string[]
function M.write(buf, first, lines)
  vim.bo[buf].modifiable = true
  vim.api.nvim_buf_set_lines(buf, first, -1, false, lines)
  vim.bo[buf].modifiable = false
end

---@param win integer
---@param options table<string, any>
function M.style(win, options)
  for name, value in pairs(options) do
    vim.api.nvim_set_option_value(name, value, { win = win, scope = 'local' })
  end
end

---@param buf integer
---@param modes string|string[]
---@param keys string
---@param desc string
---@param action function
function M.map(buf, modes, keys, desc, action)
  vim.keymap.set(modes, keys, action, { buffer = buf, nowait = true, desc = 'Belay: ' .. desc })
end

---@param buf integer?
---@return boolean
function M.loaded(buf)
  return buf ~= nil and vim.api.nvim_buf_is_loaded(buf)
end

---Returns the buffer of a file. A new one has the short name that :edit would give it.
---@param path string
---@return integer
function M.buffer_for(path)
  local short = vim.fn.fnamemodify(path, ':.')
  return vim.fn.bufadd(short:match('^[%w_.][^:]*$') or path) -- Other names could pass for an address or a home folder.
end

---@param win integer
---@return boolean
local function is_for_files(win)
  local b = vim.b[vim.api.nvim_win_get_buf(win)]
  return vim.fn.win_gettype(win) == '' and (b.belay_root == nil or b.belay_deleted ~= nil or b.belay_task ~= nil)
end

---Returns a window that is meant for files: the previous one if it is, or else the first.
---@return integer?
function M.file_window()
  local wins = vim.api.nvim_tabpage_list_wins(0)
  return vim.iter({ vim.fn.win_getid(vim.fn.winnr('#')), unpack(wins) }):find(function(win)
    return win ~= 0 and is_for_files(win)
  end)
end

---Goes to a window that is meant for files, unless this is one.
function M.leave_chat()
  if is_for_files(vim.api.nvim_get_current_win()) then
    return
  end
  local win = M.file_window()
  if win then
    vim.api.nvim_set_current_win(win)
  else
    vim.cmd('topleft vnew')
  end
end

---Shows a buffer in a window that is meant for files, and leaves the way back in the jump list.
---@param buf integer
function M.visit(buf)
  M.leave_chat()
  vim.cmd("normal! m'")
  if buf ~= vim.api.nvim_get_current_buf() then
    vim.bo[buf].buflisted = vim.bo[buf].buftype == ''
    vim.cmd('hide buffer ' .. buf)
  end
end

---Removes a buffer. Its windows stay, and show a file if that exists, or else what they showed before.
---@param buf integer
---@param path? string
function M.retire(buf, path)
  for _, win in ipairs(vim.fn.win_findbuf(buf)) do
    vim.api.nvim_win_call(win, function()
      local other = path and vim.uv.fs_stat(path) and M.buffer_for(path) or vim.fn.bufnr('#')
      if other > 0 and other ~= buf then
        vim.cmd('silent buffer ' .. other)
        vim.bo.buflisted = vim.bo.buflisted or vim.bo.buftype == ''
      else
        vim.cmd.enew()
      end
    end)
  end
  if vim.api.nvim_buf_is_valid(buf) then
    vim.api.nvim_buf_delete(buf, {})
  end
end

return M
