-- A buffer made of blocks of lines, which is redrawn in batches, and only from the first line that changed.
-- So a long reply costs no more at its end than at its start.
local ui = require('belay.ui')

local ns = vim.api.nvim_create_namespace('belay.page')

---@class belay.Line
---@field text string
---@field group? string Its highlight.
---@field fold? string As 'foldexpr' gives it.

---@class belay.Block
---@field count integer

---@class belay.Page
---@field buf? integer
---@field lines belay.Line[]
---@field private blocks belay.Block[]
---@field private dirty? integer The first line that the buffer lacks.
---@field private due boolean
local Page = {}
Page.__index = Page

---@type table<integer, belay.Page>
local by_buffer = {}

---@return belay.Page
function Page.new()
  return setmetatable({ lines = {}, blocks = {}, due = false }, Page)
end

---@return string
function Page.foldexpr()
  local page = by_buffer[vim.api.nvim_get_current_buf()]
  local line = page and page.lines[vim.v.lnum]
  return line and line.fold or '0'
end

---@param buf integer
function Page:show_in(buf)
  by_buffer[self.buf or buf] = nil
  self.buf, by_buffer[buf], self.dirty = buf, self, 1
  self:draw()
end

function Page:clear()
  self.lines, self.blocks = {}, {}
  self:changed(1)
end

---Adds a block at the end, or before another.
---@param lines belay.Line[]
---@param before? belay.Block
---@return belay.Block
function Page:add(lines, before)
  local block = { count = 0 }
  table.insert(self.blocks, before and self:find(before) or #self.blocks + 1, block)
  self:set(block, lines)
  return block
end

---Returns a block's index and its last line. Those that change are near the end.
---@private
---@param block belay.Block
---@return integer?, integer
function Page:find(block)
  local last = #self.lines
  for i = #self.blocks, 1, -1 do
    if self.blocks[i] == block then
      return i, last
    end
    last = last - self.blocks[i].count
  end
  return nil, 0
end

---Replaces a block's lines, or only its last few.
---@param block belay.Block
---@param lines belay.Line[]
---@param replaced? integer
function Page:set(block, lines, replaced)
  local found, last = self:find(block)
  if not found then
    return
  end
  local first, tail = last - (replaced or block.count) + 1, vim.list_slice(self.lines, last + 1)
  for i = #self.lines, first, -1 do
    self.lines[i] = nil
  end
  vim.list_extend(vim.list_extend(self.lines, lines), tail)
  block.count = block.count - (replaced or block.count) + #lines
  self:changed(first)
end

---@private
---@param line integer
function Page:changed(line)
  self.dirty = math.min(self.dirty or line, line)
  if not self.due then
    self.due = true
    vim.defer_fn(function()
      self.due = false
      self:draw()
    end, 40)
  end
end

function Page:draw()
  local buf, first = self.buf, self.dirty
  if not buf or not first or not ui.loaded(buf) then
    return
  end
  -- A window follows the end unless the user is in it and has moved away from there.
  local following = vim.tbl_filter(function(win)
    return win ~= vim.api.nvim_get_current_win() or vim.fn.line('.', win) == vim.fn.line('$', win)
  end, vim.fn.win_findbuf(buf))

  local lines = vim.list_slice(self.lines, first)
  vim.api.nvim_buf_clear_namespace(buf, ns, first - 1, -1)
  local written = pcall(ui.write, buf, first - 1, vim.tbl_map(function(line)
    return line.text
  end, lines))
  if not written then -- text is locked, as during completion
    return self:changed(first)
  end
  self.dirty = nil
  for i, line in ipairs(lines) do
    if line.group then
      vim.api.nvim_buf_set_extmark(buf, ns, first + i - 2, 0, { end_col = #line.text, hl_group = line.group, strict = false })
    end
  end
  for _, win in ipairs(following) do
    vim.api.nvim_win_set_cursor(win, { vim.api.nvim_buf_line_count(buf), 0 })
  end
end

return Page
