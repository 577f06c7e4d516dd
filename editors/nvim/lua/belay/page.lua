-- A buffer made of blocks of lines, which is redrawn in batches, and only from the first line that changed.
-- So a long reply costs no more at its end than at its start.
local ui = require('belay.ui')

local ns = vim.api.nvim_create_namespace('belay.page')

---@class belay.Line
---@field text string
---@field group? string Its highlight.
---@field fold? integer The length of the fold that it starts.
---@field message? belay.Message The user's message that it starts.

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

---@return belay.Page
function Page.new()
  return setmetatable({ lines = {}, blocks = {}, due = false }, Page)
end

---Draws all of the page, as a new buffer or window needs.
---@param buf integer
function Page:show_in(buf)
  self.buf, self.dirty = buf, 1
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

---Folds a block that is complete. The folds are manual: Neovim computes none while the user is in Insert
---mode, and one that still grew would close each time that the user opened it.
---@param block belay.Block
function Page:fold(block)
  local found, last = self:find(block)
  if found and block.count > 1 then
    local first = last - block.count + 1
    self.lines[first].fold = block.count
    self:changed(first)
  end
end

---@param buf integer
---@param command string
local function in_each_window(buf, command)
  for _, win in ipairs(vim.fn.win_findbuf(buf)) do
    vim.api.nvim_win_call(win, function()
      vim.cmd('silent! ' .. command)
    end)
  end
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
  local texts = vim.tbl_map(function(line)
    return line.text
  end, lines)
  if not pcall(ui.write, buf, first - 1, texts) then -- text is locked, as during completion
    return self:changed(first)
  end
  self.dirty = nil
  if first == 1 then -- Old folds outlast their lines, and would hide whatever stands there now.
    in_each_window(buf, 'normal! zE')
  end
  for i, line in ipairs(lines) do
    if line.group then
      vim.api.nvim_buf_set_extmark(
        buf,
        ns,
        first + i - 2,
        0,
        { end_col = #line.text, hl_group = line.group, strict = false }
      )
    end
    if line.fold then
      in_each_window(buf, ('%d,%dfold'):format(first + i - 1, first + i + line.fold - 2))
    end
  end
  for _, win in ipairs(following) do
    vim.api.nvim_win_set_cursor(win, { vim.api.nvim_buf_line_count(buf), vim.v.maxcol })
  end
end

return Page
