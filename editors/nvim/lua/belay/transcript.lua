-- Turns a session's events into the lines of the chat.
local ui = require('belay.ui')

local LIVE_LINES = 12

---What to do about a failure, by its cause.
local ADVICE = {
  model = ':Belay retry tries again.\n:Belay models picks a model.\n:checkhealth belay checks the set-up.',
  settings = ':help belay-options shows the settings.\n:Belay retry tries again.',
}

---@class belay.Stream The text that is coming in.
---@field kind string
---@field block belay.Block
---@field last string Its unfinished line.

---@class belay.Echo What the user has sent, as it is shown until the server gives it a place in the session.
---@field text string
---@field block belay.Block
---@field caption? string What went with it.

---@class belay.Message One that the user has sent in this session.
---@field text string
---@field turn integer
---@field steer? integer

---@class belay.Transcript
---@field page belay.Page
---@field private echoes belay.Echo[]
---@field private resent? belay.Echo The one that was on its way when the session was rewound.
---@field private stream? belay.Stream
---@field private reply belay.Block[] The blocks of the reply under way, which a retry voids.
---@field private calls table<string, {block: belay.Block, title: string, output: string}> Those under way, by id.
---@field private plan? belay.Block It stays at the end during a turn.
local Transcript = {}
Transcript.__index = Transcript

---@return belay.Transcript
function Transcript.new()
  return setmetatable({ page = require('belay.page').new(), echoes = {}, reply = {}, calls = {} }, Transcript)
end

---@param rewound boolean The same session is drawn again, so a message that is on its way still comes.
function Transcript:clear(rewound)
  self.page:clear()
  self.resent = rewound and self.echoes[1] and self.echoes[#self.echoes] or nil
  self.echoes, self.reply, self.calls, self.stream, self.plan = {}, {}, {}, nil, nil
end

---@param text string
---@param prefix string
---@param group? string
---@return belay.Line[]
local function lines(text, prefix, group)
  return vim.tbl_map(function(line)
    return { text = prefix .. line, group = group }
  end, ui.lines(text))
end

---@private
---@param content belay.Line[]
---@return belay.Block
function Transcript:add(content)
  if self.page.lines[1] then
    self.page:add({ { text = '' } }, self.plan)
  end
  return self.page:add(content, self.plan)
end

---@param text string
---@return belay.Echo
function Transcript:echo(text)
  table.insert(self.echoes, { text = text, block = self:add(lines(text, '> ', 'BelayUser')) })
  return self.echoes[#self.echoes]
end

---@param echo belay.Echo
---@param text string
---@return belay.Line[]
local function message_lines(echo, text)
  return vim.list_extend(lines(text, '> ', 'BelayUser'), echo.caption and lines(echo.caption, '  ', 'BelayDim') or {})
end

---Says under the latest echo what went with it.
---@param text string
function Transcript:caption(text)
  local echo = self.echoes[#self.echoes]
  if echo then
    echo.caption = text
    self.page:set(echo.block, message_lines(echo, echo.text))
  end
end

---Returns the user's last message, or the last one that starts at or above a line.
---@param line? integer
---@return belay.Message?
function Transcript:last_message(line)
  for i = math.min(line or math.huge, #self.page.lines), 1, -1 do
    if self.page.lines[i].message then
      return self.page.lines[i].message
    end
  end
end

---Leaves an echo as it is, so that no later message takes its place.
---@param echo belay.Echo
function Transcript:forget(echo)
  self.echoes = vim.tbl_filter(function(other)
    return other ~= echo
  end, self.echoes)
end

---@param text string
function Transcript:answer(text)
  self:add(lines(text, ''))
end

---@param text string
function Transcript:hint(text)
  self:add(lines(text, '', 'BelayDim'))
end

---@param text string
function Transcript:notice(text)
  self:add(lines(text, '! ', 'BelayNotice'))
end

---Ends the text that was coming in. Reasoning is on show only until then.
---@private
function Transcript:end_stream()
  if self.stream and self.stream.kind == 'reasoning' then
    self.page:fold(self.stream.block)
  end
  self.stream = nil
end

---@private
---@param kind string
---@param text string
function Transcript:flow(kind, text)
  local thinking = kind == 'reasoning'
  local stream = self.stream
  if not stream or stream.kind ~= kind then
    if vim.trim(text) == '' then
      return
    end
    self:end_stream()
    local head = thinking and { { text = '◌ Thinking', group = 'BelayDim' }, { text = '' } } or { { text = '' } }
    stream = { kind = kind, last = '', block = self:add(head) }
    self.stream = stream
    table.insert(self.reply, stream.block)
  end
  local pieces = vim.split(stream.last .. text:gsub('\r', ''), '\n', { plain = true })
  stream.last = pieces[#pieces]
  local content = vim.tbl_map(function(piece)
    return thinking and { text = '    ' .. piece, group = 'BelayDim' } or { text = piece }
  end, pieces)
  self.page:set(stream.block, content, 1)
end

---@param title string
---@param event belay.Event
---@return belay.Line[]
local function folded(title, event)
  local mark = event.denied and '⊘ ' or event.failed and '✗ ' or '● '
  local fault = not event.denied and event.fault and ': ' .. event.fault:gsub('%s+', ' ') or ''
  local all = { { text = mark .. title .. fault, group = event.failed and 'BelayError' or 'BelayTool' } }
  for _, line in ipairs(lines(event.diff and event.diff .. event.text or event.text, '    ', 'BelayDim')) do
    line.group = event.diff and ({ ['+'] = 'Added', ['-'] = 'Removed' })[line.text:sub(5, 5)] or line.group
    table.insert(all, line)
  end
  return all
end

-- Each of the on_ methods takes the events of one type.

---Shows a message in place of its echo, whose text differs if it held a secret.
---@param event belay.Event
function Transcript:on_message(event)
  self:on_usage()
  local echo = vim.iter(self.echoes):find(function(candidate)
    return candidate.text == event.text
  end) or self.echoes[1] or self:echo(event.text)
  if self.resent and not event.past then
    echo.caption, self.resent = echo.caption or self.resent.text == event.text and self.resent.caption or nil, nil
  end
  local content = message_lines(echo, event.text)
  content[1].message = { text = event.text, turn = event.turn, steer = event.steer }
  self.page:set(echo.block, content)
  self:forget(echo)
end
Transcript.on_steered = Transcript.on_message

---@param event belay.Event
function Transcript:on_text(event)
  if event.command then
    self:answer(event.text)
  else
    self:flow(event.type, event.text)
  end
end
Transcript.on_reasoning = Transcript.on_text

---@param event belay.Event
function Transcript:on_retry(event)
  for _, block in ipairs(self.reply) do
    self.page:set(block, {})
  end
  self.stream, self.reply = nil, {}
  self:on_notice(event)
end

function Transcript:on_usage()
  self:end_stream()
  self.reply = {}
end

---@param event belay.Event
function Transcript:on_tool_call(event)
  self:on_usage()
  local title = event.text:gsub('%s+', ' ')
  self.calls[event.callId] =
    { title = title, output = '', block = self:add({ { text = '○ ' .. title, group = 'BelayTool' } }) }
end

---@param event belay.Event
function Transcript:on_tool_output(event)
  local call = self.calls[event.callId]
  if call then
    call.output = (call.output .. event.text):sub(-8000)
    local output = lines(call.output, '    ', 'BelayDim')
    local shown = vim.list_slice(output, math.max(1, #output - LIVE_LINES + 1))
    self.page:set(call.block, vim.list_extend({ { text = '○ ' .. call.title, group = 'BelayTool' } }, shown))
  end
end

---@param event belay.Event
function Transcript:on_tool_result(event)
  local call = self.calls[event.callId]
  if call then
    self.page:set(call.block, folded(call.title, event))
    self.page:fold(call.block)
    self.calls[event.callId] = nil
  end
end

---@param event belay.Event
function Transcript:on_todos(event)
  local marks = { done = 'x', in_progress = '>', failed = '!', cancelled = '-' }
  local plan = { { text = '' } }
  for _, todo in ipairs(event.todos or {}) do
    local text = ('- [%s] %s'):format(marks[todo.status] or ' ', (todo.content:gsub('%s+', ' ')))
    table.insert(plan, { text = text, group = todo.status == 'in_progress' and 'BelayTool' or 'BelayDim' })
  end
  self.plan = self.plan or self.page:add({})
  self.page:set(self.plan, plan)
end

---@param event belay.Event
function Transcript:on_notice(event)
  self:notice(event.text)
end

---@param event belay.Event
function Transcript:on_done(event)
  if not event.command then -- a turn may go on around a chat command
    self:on_usage()
    self.plan, self.calls = nil, {}
  end
  if event.stopReason == 'error' then
    self:add(lines(event.text, '✗ ', 'BelayError'))
    if not event.command then
      self:hint(ADVICE[event.cause] or ':Belay retry tries again.')
    end
  elseif event.stopReason == 'cancelled' then
    self:notice('Cancelled.')
  end
  if event.changed then
    local names = table.concat(event.changed, ', ', 1, math.min(#event.changed, 10))
    self:hint(('Changed %s. Review with :Belay next, or /undo.'):format(names))
  end
end

---@param event belay.Event
function Transcript:event(event)
  local take = self['on_' .. event.type]
  if take then
    take(self, event)
  end
end

return Transcript
