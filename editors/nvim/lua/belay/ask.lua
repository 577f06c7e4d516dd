-- Asks, one at a time, in a window that never takes the focus by itself. So no key that was meant for
-- something else can answer one.
local ui = require('belay.ui')

---Keys count only after the user has been in the window this long without pressing one.
local PAUSE_MS = 250

local KEYS =
  { ['Allow'] = 'y', ['Allow for this session'] = 's', ['Always allow in this project'] = 'a', ['Deny'] = 'n' }

local ns = vim.api.nvim_create_namespace('belay.ask')

---@class belay.Ask
---@field id integer
---@field sessionId string
---@field sessionTitle string
---@field title string
---@field reason string
---@field detail string
---@field diff boolean
---@field question boolean
---@field options string[]
---@field thread? thread

---@class belay.Asks
---@field private project belay.Project
---@field private queue belay.Ask[]
---@field private win? integer
---@field private back? {win: integer, insert: boolean} Where the user came from.
local Asks = {}
Asks.__index = Asks

---@param project belay.Project
---@return belay.Asks
function Asks.new(project)
  return setmetatable({ project = project, queue = {} }, Asks)
end

---@return boolean
function Asks:pending()
  return self.queue[1] ~= nil
end

---Waits for the answer. It runs in a coroutine.
---@param ask belay.Ask
---@return {option?: string, note?: string}?
function Asks:await(ask)
  ask.thread = coroutine.running()
  table.insert(self.queue, ask)
  if #self.queue == 1 then
    self:show()
  end
  return coroutine.yield()
end

---@private
---@param ask belay.Ask
---@param answer? {option?: string, note?: string}
function Asks:settle(ask, answer)
  if not vim.list_contains(self.queue, ask) then
    return -- it was withdrawn while the user typed
  end
  local shown = self.queue[1] == ask
  self.queue = vim.tbl_filter(function(other)
    return other ~= ask
  end, self.queue)
  if shown then
    self:hide()
    self:show()
  end
  coroutine.resume(ask.thread, answer)
end

---@param id integer
function Asks:withdraw(id)
  for _, ask in ipairs(self.queue) do
    if ask.id == id then
      self:settle(ask)
    end
  end
end

function Asks:clear()
  self.queue = {}
  self:hide()
end

---@private
function Asks:hide()
  local win, back = self.win, self.back
  self.win, self.back = nil, nil
  if win and vim.api.nvim_win_is_valid(win) then
    local inside = win == vim.api.nvim_get_current_win()
    pcall(vim.api.nvim_win_close, win, true)
    if inside and back and vim.api.nvim_win_is_valid(back.win) then
      vim.api.nvim_set_current_win(back.win)
      if back.insert then
        vim.cmd('startinsert!')
      end
    end
  end
end

---@param ask belay.Ask
---@param index integer
---@return string
local function key_of(ask, index)
  return not ask.question and KEYS[ask.options[index]] or tostring(index)
end

---@param ask belay.Ask
---@param session? string The one on screen.
---@return integer buf
local function render(ask, session)
  local buf, lines, groups = ui.scratch(), {}, {}
  local function add(text, group)
    for _, line in ipairs(text ~= '' and ui.lines(text) or {}) do
      table.insert(lines, line)
      groups[#lines] = group
        or ask.diff and ({ ['+'] = 'Added', ['-'] = 'Removed', ['@'] = 'BelayDim' })[line:sub(1, 1)]
        or nil
    end
    table.insert(lines, text ~= '' and '' or nil)
  end
  add(ask.sessionId ~= session and 'From another session: ' .. ask.sessionTitle or '', 'BelayNotice')
  add(ask.detail)
  add(ask.reason, 'BelayDim')
  local choices = {}
  for i, option in ipairs(ask.options) do
    table.insert(choices, ('[%s] %s'):format(key_of(ask, i), option))
  end
  table.insert(choices, ask.question and '[t] Type an answer' or '[t] Deny with a note')
  add(table.concat(choices, '\n'), 'BelayTool')
  table.remove(lines)

  ui.write(buf, 0, lines)
  vim.bo[buf].bufhidden = 'wipe'
  vim.bo[buf].filetype = 'belay-ask'
  for line, group in pairs(groups) do
    vim.api.nvim_buf_set_extmark(buf, ns, line - 1, 0, { end_col = #lines[line], hl_group = group })
  end
  return buf
end

---@private
---@param ask belay.Ask
---@param buf integer
function Asks:bind(ask, buf)
  local armed, last_key, seen = false, 0, false
  vim.api.nvim_create_autocmd('BufEnter', {
    buffer = buf,
    callback = function()
      armed, last_key = false, vim.uv.hrtime()
    end,
  })
  vim.on_key(function(_, typed)
    if not ui.loaded(buf) then
      vim.on_key(nil, ns)
    elseif typed ~= '' and vim.api.nvim_get_current_buf() == buf then
      armed, last_key = armed or vim.uv.hrtime() - last_key > PAUSE_MS * 1e6, vim.uv.hrtime()
    end
  end, ns)

  ---@param key string
  ---@param desc string
  ---@param action function
  local function map(key, desc, action)
    ui.map(buf, 'n', key, desc, function()
      if armed then
        action()
      end
    end)
  end
  for i, option in ipairs(ask.options) do
    map(key_of(ask, i), option, function()
      seen = seen or vim.fn.line('w$') == vim.fn.line('$')
      if seen or ask.question or option == 'Deny' then
        return self:settle(ask, { option = option })
      end
      vim.cmd('normal! ' .. vim.keycode('<C-f>'))
      ui.announce('there was more to see; G goes to the end')
    end)
  end
  map('t', 'type an answer', function()
    vim.ui.input({ prompt = ask.question and 'Answer: ' or 'Tell the model why not: ' }, function(note)
      if note then
        self:settle(ask, { option = not ask.question and 'Deny' or nil, note = note })
      end
    end)
  end)
  for _, key in ipairs({ 'q', '<Esc>' }) do
    ui.map(buf, 'n', key, 'leave the ask for later', function()
      self:hide()
    end)
  end
  ui.map(buf, 'n', '<C-c>', 'cancel the turn', function()
    self.project:cancel(ask.sessionId)
  end)
end

---Returns the chat's width, so that the user's code stays in view, or more if the detail needs it.
---@param ask belay.Ask
---@param chat integer?
---@return integer
local function width_for(ask, chat)
  local width = chat and vim.api.nvim_win_get_width(chat) - 2 or 50
  for _, line in ipairs(ui.lines(ask.detail)) do
    width = math.max(width, math.min(90, vim.fn.strdisplaywidth(line)))
  end
  return math.max(1, math.min(width, vim.o.columns - 4))
end

---Returns the row at which an ask hides the least of the chat: below its text, or else over the oldest.
---@param height integer
---@param chat integer?
---@return integer
local function row_for(height, chat)
  local free = chat and vim.api.nvim_win_get_height(chat) - height - 2 or 0
  if chat and vim.api.nvim_win_text_height(chat, {}).all < free then
    return vim.api.nvim_win_get_position(chat)[1] + free
  end
  return 1
end

---@private
function Asks:show()
  self.project.transcript.page:draw()
  self.project.chat:retitle()
  local ask = self.queue[1]
  if not ask then
    return
  end
  local buf, chat = render(ask, self.project.session), self.project.chat:window()
  vim.b[buf].belay_root = self.project.root
  self:bind(ask, buf)
  local opened, win = pcall(vim.api.nvim_open_win, buf, false, {
    relative = 'editor',
    anchor = 'NE',
    row = 1,
    col = vim.o.columns,
    width = width_for(ask, chat),
    height = 1,
    style = 'minimal',
    focusable = false, -- or CTRL-W w would pass through it, and the next key would answer
    border = 'rounded',
    title = ' ' .. ask.title .. ' ',
    footer = self.project.chat:visible() and ' Enter in the prompt comes here ' or ' :Belay answer comes here ',
  })
  if not opened then -- as in the command-line window
    return ui.announce('an ask is waiting: see :Belay answer', vim.log.levels.WARN)
  end
  self.win = win
  vim.api.nvim_create_autocmd('WinClosed', {
    pattern = tostring(win),
    once = true,
    callback = vim.schedule_wrap(function()
      if self.win == win then -- not by us
        ui.announce('an ask is waiting: see :Belay answer', vim.log.levels.WARN)
      end
    end),
  })
  ui.style(
    win,
    { wrap = true, linebreak = true, smoothscroll = true, conceallevel = 0, foldenable = false, winbar = '' }
  )
  local height = math.max(1, math.min(vim.api.nvim_win_text_height(win, {}).all, vim.o.lines - 11))
  vim.api.nvim_win_set_config(
    win,
    { relative = 'editor', row = row_for(height, chat), col = vim.o.columns, height = height }
  )
end

---Draws the ask again, unless it was put aside, as it may now be another session's.
function Asks:redraw()
  if self.win then
    self:hide()
    self:show()
  end
end

---Goes to the ask, and shows it again if it was put aside.
function Asks:focus()
  if not self:pending() then
    return ui.notify('nothing is being asked')
  end
  self:hide()
  self:show()
  if self.win then
    self.back = { win = vim.api.nvim_get_current_win(), insert = vim.fn.mode() == 'i' }
    vim.cmd.stopinsert()
    vim.api.nvim_set_current_win(self.win)
    vim.api.nvim_win_set_config(self.win, { footer = ' q: later · Ctrl-C: cancel the turn ' })
  end
end

return Asks
