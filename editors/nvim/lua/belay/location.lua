-- Where the user is: the file, cursor, selection, open files and errors in view that go with a message.
local selection = require('belay.selection')
local ui = require('belay.ui')

local M = {}

---@class belay.Location
---@field uri? string
---@field position? lsp.Position
---@field selection? lsp.Range
---@field openUris string[]
---@field errors {uri: string, line: integer, message: string}[]

---The window of a file that the user left last, and what they had selected there as they left.
---@type {win: integer, buf: integer, selection?: lsp.Range}?
local left

---Set from the end of Visual mode until Neovim is idle or in another mode. Leaving a window ends the selection first.
local selection_just_ended = false

local group = vim.api.nvim_create_augroup('belay.location', {})
vim.api.nvim_create_autocmd({ 'ModeChanged', 'SafeState' }, {
  group = group,
  callback = function(event)
    selection_just_ended = event.event == 'ModeChanged' and event.match:match('^[vV\22]:n') ~= nil
  end,
})
vim.api.nvim_create_autocmd('WinLeave', {
  group = group,
  callback = function(event)
    if require('belay.projects').is_file(event.buf) then
      left = { win = vim.api.nvim_get_current_win(), buf = event.buf }
      if selection_just_ended then
        left.selection = selection.range(event.buf, vim.fn.visualmode(), vim.fn.getpos("'<"), vim.fn.getpos("'>"))
      end
    end
  end,
})

---Returns the window of the file that the user is in, or came from.
---@param project belay.Project
---@return integer?
function M.window(project)
  local wins = vim.api.nvim_tabpage_list_wins(0)
  local current = vim.api.nvim_get_current_win()
  return vim.iter({ current, left and left.win or current, unpack(wins) }):find(function(win)
    return vim.list_contains(wins, win) and project:has(vim.api.nvim_win_get_buf(win))
  end)
end

---@param win integer
---@param buf integer
---@return lsp.Range?
local function selected(win, buf)
  if win ~= vim.api.nvim_get_current_win() then
    return left and left.win == win and left.buf == buf and left.selection or nil
  elseif vim.fn.mode():match('^[vV\22]') then
    return selection.range(buf, vim.fn.mode(), vim.fn.getpos('v'), vim.fn.getpos('.'))
  end
end

---Leaves the selection out of later messages.
function M.forget_selection()
  if left then
    left.selection = nil
  end
end

---@param project belay.Project
---@return belay.Location
function M.get(project)
  local location = { openUris = {}, errors = {} }
  local win = M.window(project)
  if win then
    local buf = vim.api.nvim_win_get_buf(win)
    location.uri, location.selection = vim.uri_from_bufnr(buf), selected(win, buf)
    location.position = vim.lsp.util.make_position_params(win, 'utf-16').position
  end
  for _, info in ipairs(vim.fn.getbufinfo({ buflisted = 1, bufloaded = 1 })) do
    if project:has(info.bufnr) then
      local uri = vim.uri_from_bufnr(info.bufnr)
      table.insert(location.openUris, uri)
      local wins = vim.tbl_filter(function(other)
        return vim.fn.win_id2win(other) > 0 -- It is in this tab.
      end, info.windows)
      for _, d in ipairs(wins[1] and vim.diagnostic.get(info.bufnr, { severity = vim.diagnostic.severity.ERROR }) or {}) do
        local in_view = vim.iter(wins):any(function(other)
          return vim.fn.line('w0', other) <= d.end_lnum + 1 and d.lnum < vim.fn.line('w$', other)
        end)
        table.insert(location.errors, in_view and { uri = uri, line = d.lnum, message = d.message } or nil)
      end
    end
  end
  return location
end

---Says in a few words what a location tells the model, or nothing if it is empty.
---@param location belay.Location
---@return string?
function M.describe(location)
  local parts = {}
  if location.uri then
    local name = vim.fs.basename(vim.uri_to_fname(location.uri))
    local lines = location.selection and ('%d-%d selected'):format(selection.lines(location.selection))
    table.insert(parts, ('%s:%s'):format(name, lines or location.position.line + 1))
  end
  table.insert(parts, location.errors[1] and ui.count(#location.errors, 'error'))
  table.insert(parts, location.openUris[1] and ui.count(#location.openUris, 'open file'))
  return parts[1] and ui.one_line(table.concat(parts, ' · '))
end

return M
