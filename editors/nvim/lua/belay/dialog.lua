-- Draws an ask as one box made of two windows: its text, which scrolls, and its keys, which are always in view.
local ui = require('belay.ui')

local KEYS =
  { ['Allow'] = 'y', ['Allow for this session'] = 's', ['Always allow in this project'] = 'a', ['Deny'] = 'n' }

local DIFF_GROUPS = { ['+'] = 'Added', ['-'] = 'Removed', ['@'] = 'BelayDim' }

---The rows that the borders take.
local FRAME = 3

---How wide a box may grow to show its text.
local WIDE = 90

local ns = vim.api.nvim_create_namespace('belay.dialog')

---@class belay.Dialog
---@field ask belay.Ask
---@field buf integer
---@field win integer
---@field private keys_win integer
---@field private must_see integer The last line that the user must have seen before they can allow.
---@field private has_seen boolean
local Dialog = {}
Dialog.__index = Dialog

---Returns the key that chooses an option.
---@param ask belay.Ask
---@param index integer
---@return string
function Dialog.key(ask, index)
  return not ask.question and KEYS[ask.options[index]] or tostring(index)
end

---Returns the text of an ask, and the last line of it that is more than a diff's context.
---@param ask belay.Ask
---@return belay.Line[], integer
local function text_of(ask)
  local lines, must_see = {}, 1
  local function add(text, group)
    if text ~= '' and lines[1] then
      table.insert(lines, { text = '' })
    end
    for _, line in ipairs(text ~= '' and ui.lines(text) or {}) do
      table.insert(lines, { text = line, group = group or ask.diff and DIFF_GROUPS[line:sub(1, 1)] or nil })
      must_see = ask.diff and line:sub(1, 1) == ' ' and must_see or #lines
    end
  end
  if require('belay.projects').several() then
    add('In the project ' .. vim.fs.basename(ask.project.root), 'BelayNotice')
  end
  local task = ask.project.tasks:find('sessionId', ask.sessionId)
  if task then
    add('For the task: ' .. ui.shorten(ui.lines(vim.trim(task.prompt))[1], 60), 'BelayNotice')
  elseif ask.sessionId ~= ask.project.session then
    add('From another session: ' .. ask.sessionTitle, 'BelayNotice')
  end
  add(ask.diff and ask.reason or '', 'BelayDim')
  add(ask.detail)
  add(not ask.diff and ask.reason or '', 'BelayDim')
  return lines, must_see
end

---Returns the keys of an ask, as many to a line as fit. The answers to a question have a line each.
---@param ask belay.Ask
---@param width integer
---@return belay.Line[]
local function keys_of(ask, width)
  local lines = {}
  local function add(key, label)
    local text, last = ('[%s] %s'):format(key, ui.one_line(label)), lines[#lines]
    if last and not ask.question and vim.fn.strdisplaywidth(last.text .. '  ' .. text) <= width then
      last.text = last.text .. '  ' .. text
    else
      table.insert(lines, { text = text, group = 'BelayTool' })
    end
  end
  for i, option in ipairs(ask.options) do
    add(Dialog.key(ask, i), option)
  end
  add('t', ask.question and 'Type an answer' or 'Deny with a note')
  return lines
end

---@param buf integer
---@param lines belay.Line[]
local function fill(buf, lines)
  local texts = vim.tbl_map(function(line)
    return line.text
  end, lines)
  vim.api.nvim_buf_clear_namespace(buf, ns, 0, -1)
  ui.write(buf, 0, texts)
  for i, line in ipairs(lines) do
    vim.api.nvim_buf_set_extmark(buf, ns, i - 1, 0, { end_col = #line.text, hl_group = line.group })
  end
end

---@param border string[]
---@param title string
---@return integer? win
local function open_window(border, title)
  local buf = ui.scratch()
  vim.bo[buf].bufhidden = 'wipe'
  local opened, win = pcall(vim.api.nvim_open_win, buf, false, {
    relative = 'editor',
    row = 0,
    col = 0,
    width = 1,
    height = 1,
    style = 'minimal',
    focusable = false, -- Otherwise CTRL-W w would pass through it, and the next key would answer.
    border = border,
    title = title,
  })
  if not opened then
    return vim.api.nvim_buf_delete(buf, {})
  end
  ui.style(win, { wrap = true, linebreak = true, smoothscroll = true, conceallevel = 0, foldenable = false })
  ui.style(win, { winbar = '' })
  return win
end

---Shows an ask in the current tab, if Neovim allows that now.
---@param ask belay.Ask
---@return belay.Dialog?
function Dialog.open(ask)
  local win = open_window({ '╭', '─', '╮', '│', '', '', '', '│' }, ' ' .. ui.one_line(ask.title) .. ' ')
  if not win then
    return nil
  end
  local buf, lines, must_see = vim.api.nvim_win_get_buf(win), text_of(ask)
  fill(buf, lines)
  vim.b[buf].belay_root, vim.bo[buf].filetype = ask.project.root, 'belay-ask'
  local self = setmetatable({ ask = ask, buf = buf, win = win, must_see = must_see, has_seen = false }, Dialog)
  self.keys_win = assert(open_window({ '├', '─', '┤', '│', '╯', '─', '╰', '│' }, ''))
  self:place()
  return self
end

---@return boolean
function Dialog:focused()
  return self.win == vim.api.nvim_get_current_win()
end

---Reports whether the end of what would be allowed has been on screen.
---@return boolean
function Dialog:seen()
  local line = self.must_see
  local column = math.max(1, #vim.fn.getbufoneline(self.buf, line))
  self.has_seen = self.has_seen
    or vim.fn.line('w0', self.win) > line
    or vim.fn.screenpos(self.win, line, column).row > 0
  return self.has_seen
end

---Returns the chat's width, so that the user's code stays in view, or more if the title or the detail needs it.
---@param ask belay.Ask
---@param chat integer?
---@return integer
local function width_for(ask, chat)
  local width = chat and vim.api.nvim_win_get_width(chat) - 2 or 50
  for _, line in ipairs(ui.lines((' %s \n%s'):format(ask.title, ask.detail))) do
    width = math.max(width, math.min(WIDE, vim.fn.strdisplaywidth(line)))
  end
  return math.max(1, math.min(width, vim.o.columns - 2))
end

---Returns the row at which a box hides the least of the chat: below its text, or else over the oldest.
---@param height integer
---@param chat integer?
---@return integer
local function row_for(height, chat)
  local free = chat and vim.api.nvim_win_get_height(chat) - height or 0
  if chat and vim.api.nvim_win_text_height(chat, {}).all < free then
    return vim.api.nvim_win_get_position(chat)[1] + free
  end
  return 1
end

---Fits the box to the screen. It leaves the prompt in view until the user comes to answer.
function Dialog:place()
  if not (vim.api.nvim_win_is_valid(self.win) and vim.api.nvim_win_is_valid(self.keys_win)) then
    return
  end
  local chat = self.ask.project.chat:window()
  local width = width_for(self.ask, chat)
  local room = vim.o.lines - vim.o.cmdheight - 1 - FRAME
  if chat and not self:focused() then
    room = math.min(room, vim.api.nvim_win_get_position(chat)[1] + vim.api.nvim_win_get_height(chat) - FRAME)
  end
  local function measure()
    vim.api.nvim_win_set_width(self.win, width)
    vim.api.nvim_win_set_width(self.keys_win, width)
    fill(vim.api.nvim_win_get_buf(self.keys_win), keys_of(self.ask, width))
    return vim.api.nvim_win_text_height(self.win, {}).all, vim.api.nvim_win_text_height(self.keys_win, {}).all
  end
  local height, keys_height = measure()
  if height + keys_height > room then -- Less of it wraps in a wider box.
    width = math.max(width, math.min(WIDE, vim.o.columns - 2))
    height, keys_height = measure()
  end
  keys_height = math.max(1, math.min(keys_height, room - 2))
  height = math.max(1, math.min(height, room - keys_height))
  local row, col = row_for(height + keys_height + FRAME, chat), vim.o.columns - width - 2

  vim.api.nvim_win_set_config(self.win, { relative = 'editor', row = row, col = col, height = height })
  local view = vim.api.nvim_win_call(self.win, vim.fn.winsaveview)
  local from_top = { start_row = view.topline - 1, start_vcol = view.skipcol }
  local below = vim.api.nvim_win_text_height(self.win, from_top).all - height
  local cancel = self.ask.project.tasks:find('sessionId', self.ask.sessionId) and 'stop the task' or 'cancel the turn'
  local footer = self:focused() and 'q: later · Ctrl-C: ' .. cancel
    or vim.bo.filetype == 'belay-prompt' and 'Enter in the prompt comes here'
    or ':Belay answer comes here'
  vim.api.nvim_win_set_config(self.keys_win, {
    relative = 'editor',
    row = row + height + 1,
    col = col,
    height = keys_height,
    title = below > 0 and { { (' ↓ %s more '):format(ui.count(below, 'line')), 'BelayNotice' } } or '',
    footer = ' ' .. footer .. ' ',
  })
end

function Dialog:close()
  pcall(vim.api.nvim_win_close, self.keys_win, true)
  pcall(vim.api.nvim_win_close, self.win, true)
end

return Dialog
