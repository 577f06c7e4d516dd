-- Edits of a selection.
local ui = require('belay.ui')

local M = {}

local ns = vim.api.nvim_create_namespace('belay.selection')

---@class belay.Place
---@field uri string
---@field range lsp.Range

---Returns the range of a Visual selection in a buffer.
---@param buf integer
---@param mode string As visualmode() returns it. A block stands for its whole lines.
---@param from integer[] As getpos() returns it.
---@param to integer[]
---@return lsp.Range
function M.range(buf, mode, from, to)
  if from[2] > to[2] or from[2] == to[2] and from[3] > to[3] then
    from, to = to, from
  end
  if mode ~= 'v' then
    return { start = { line = from[2] - 1, character = 0 }, ['end'] = { line = to[2], character = 0 } }
  end
  local first, last = vim.fn.getbufoneline(buf, from[2]), vim.fn.getbufoneline(buf, to[2])
  local stop = math.min(to[3] - 1, #last)
  if vim.o.selection ~= 'exclusive' then -- Take in all of the last character.
    stop = stop + #vim.fn.strcharpart(last:sub(stop + 1), 0, 1, true)
  end
  return {
    start = { line = from[2] - 1, character = vim.str_utfindex(first, 'utf-16', math.min(from[3] - 1, #first)) },
    ['end'] = { line = to[2] - 1, character = vim.str_utfindex(last, 'utf-16', stop) },
  }
end

---Returns the first and last line that a range has text on, from one.
---@param range lsp.Range
---@return integer, integer
function M.lines(range)
  local first = range.start.line + 1
  return first, math.max(first, range['end'].line + (range['end'].character > 0 and 1 or 0))
end

---Returns what a command's range stands for: the Visual selection if it came from that, or else whole lines.
---@param args belay.Args
---@return belay.Place
function M.place(args)
  local buf, mode, from, to = vim.fn.bufnr(), vim.fn.visualmode(), vim.fn.getpos("'<"), vim.fn.getpos("'>")
  if args.range ~= 2 or from[2] ~= args.line1 or to[2] ~= args.line2 then
    mode, from, to = 'V', { 0, args.line1, 1 }, { 0, args.line2, 1 }
  end
  return { uri = vim.uri_from_bufnr(buf), range = M.range(buf, mode, from, to) }
end

---Marks a place as being worked on, and returns a function that takes the mark away.
---@param place belay.Place
---@return fun()
function M.show_progress(place)
  local buf, first, last = vim.uri_to_bufnr(place.uri), M.lines(place.range)
  local count, began = vim.api.nvim_buf_line_count(buf), vim.uv.now()
  local at, mark = { math.min(first, count) - 1, 0, { end_row = math.min(last, count) - 1 } }, nil
  local function draw()
    if ui.loaded(buf) then
      at = mark and vim.api.nvim_buf_get_extmark_by_id(buf, ns, mark, { details = true }) or at
      local text = (' Belay is editing… %d s '):format((vim.uv.now() - began) / 1000)
      mark = at[1]
        and vim.api.nvim_buf_set_extmark(buf, ns, at[1], 0, {
          id = mark,
          end_row = at[3].end_row,
          sign_text = '┆',
          sign_hl_group = 'BelayWorking',
          virt_text = { { text, 'BelayWorking' } },
          virt_text_pos = 'right_align',
          strict = false,
        })
    end
  end
  draw()
  local timer = vim.fn.timer_start(1000, draw, { ['repeat'] = -1 })
  return function()
    vim.fn.timer_stop(timer)
    if mark and ui.loaded(buf) then
      vim.api.nvim_buf_del_extmark(buf, ns, mark)
    end
  end
end

---Has a place edited. With no instruction, it asks for one.
---@param project belay.Project
---@param place belay.Place
---@param instruction string
function M.edit(project, place, instruction)
  if instruction == '' then
    return vim.ui.input({ prompt = 'Edit the selection: ' }, function(typed)
      if typed and vim.trim(typed) ~= '' then
        M.edit(project, place, typed)
      end
    end)
  end
  project:attach(vim.uri_to_bufnr(place.uri))
  project:converse('Edit the selection: ' .. instruction, 'workspace/executeCommand', {
    command = 'belay.editSelection',
    arguments = { { uri = place.uri, range = place.range, instruction = instruction } },
  }, M.show_progress(place))
end

return M
