-- Turns a session's events into the lines of the chat.
local ui = require('belay.ui')

local LIVE_LINES = 12

---@class belay.Stream The text that is coming in.
---@field kind string
---@field block belay.Block
---@field last string Its unfinished line.

---@class belay.Echo What the user has sent, as it is shown until the server gives it a place in the session.
---@field text string
---@field block belay.Block

---@class belay.Transcript
---@field page belay.Page
---@field private echoes belay.Echo[]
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

function Transcript:clear()
  self.page:clear()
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
  self.page:set(echo.block, lines(event.text, '> ', 'BelayUser'))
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
  elseif event.stopReason == 'cancelled' then
    self:notice('Cancelled.')
  end
  if event.changed then
    local names = table.concat(event.changed, ', ', 1, math.min(#event.changed, 10))
    self:add(lines(('Changed %s. Review with :Belay next, or /undo.'):format(names), '', 'BelayDim'))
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
