-- What all of the plugin's windows share.
local M = {}

for group, link in pairs({
  BelayUser = 'Title',
  BelayTool = 'Function',
  BelayDim = 'Comment',
  BelayNotice = 'DiagnosticWarn',
  BelayError = 'DiagnosticError',
  BelayAdded = 'DiffAdd',
  BelayRemoved = 'DiffDelete',
}) do
  vim.api.nvim_set_hl(0, group, { link = link, default = true })
end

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

---Goes to a window that is meant for files.
function M.leave_chat()
  if vim.b.belay_root == nil then
    return
  end
  local wins = vim.api.nvim_tabpage_list_wins(0)
  for _, win in ipairs({ vim.fn.win_getid(vim.fn.winnr('#')), unpack(wins) }) do
    if win ~= 0 and vim.fn.win_gettype(win) == '' and vim.b[vim.api.nvim_win_get_buf(win)].belay_root == nil then
      return vim.api.nvim_set_current_win(win)
    end
  end
  vim.cmd('topleft vnew')
end

return M
