-- Turns a session's events into the lines of the chat.
local ui = require('belay.ui')

local LIVE_LINES = 12

---@class belay.Stream The text that is coming in.
---@field kind string
---@field block belay.Block
---@field last string Its unfinished line.

---@class belay.Entry One message of a stored conversation.
---@field role string
---@field text? string
---@field typed? string
---@field rewound? boolean
---@field failed? boolean
---@field callId? string
---@field calls? {id: string, name: string, args: string}[]

---@class belay.Transcript
---@field page belay.Page
---@field private root string
---@field private stream? belay.Stream
---@field private reply belay.Block[] The blocks of the reply under way, which a retry voids.
---@field private call? {block: belay.Block, title: string, output: string}
---@field private plan? belay.Block It stays at the end during a turn.
local Transcript = {}
Transcript.__index = Transcript

---@param root string
---@return belay.Transcript
function Transcript.new(root)
  return setmetatable({ root = root, page = require('belay.page').new(), reply = {} }, Transcript)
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
function Transcript:user(text)
  self:add(lines(text, '> ', 'BelayUser'))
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
  local all =
    { { text = (event.failed and '✗ ' or '● ') .. title, group = event.failed and 'BelayError' or 'BelayTool' } }
  for _, line in ipairs(lines(event.diff and event.diff .. event.text or event.text, '    ', 'BelayDim')) do
    line.group = event.diff and ({ ['+'] = 'Added', ['-'] = 'Removed' })[line.text:sub(5, 5)] or line.group
    table.insert(all, line)
  end
  return all
end

-- Each of the on_ methods takes the events of one type.

---@param event belay.Event
function Transcript:on_text(event)
  if event.command then
    self:add(lines(event.text, ''))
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
  self.call = { title = title, output = '', block = self:add({ { text = '○ ' .. title, group = 'BelayTool' } }) }
end

---@param event belay.Event
function Transcript:on_tool_output(event)
  local call = self.call
  if call then
    call.output = (call.output .. event.text):sub(-8000)
    local output = lines(call.output, '    ', 'BelayDim')
    local shown = vim.list_slice(output, math.max(1, #output - LIVE_LINES + 1))
    self.page:set(call.block, vim.list_extend({ { text = '○ ' .. call.title, group = 'BelayTool' } }, shown))
  end
end

---@param event belay.Event
function Transcript:on_tool_result(event)
  if self.call then
    self.page:set(self.call.block, folded(self.call.title, event))
    self.page:fold(self.call.block)
    self.call = nil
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
  self:add(lines(event.text, '! ', 'BelayNotice'))
end

---@param event belay.Event
function Transcript:on_done(event)
  if not event.command then -- a turn may go on around a chat command
    self:on_usage()
    self.plan, self.call = nil, nil
  end
  if event.stopReason == 'error' then
    self:add(lines(event.text, '✗ ', 'BelayError'))
  elseif event.stopReason == 'cancelled' then
    self:add(lines('Cancelled.', '! ', 'BelayNotice'))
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

---Shows a stored conversation in place of this one.
---@param entries belay.Entry[]
---@param last_word string
function Transcript:replay(entries, last_word)
  self.page:clear()
  self.stream, self.reply, self.call, self.plan = nil, {}, nil, nil
  local titles = {}
  for _, entry in ipairs(entries) do
    if not entry.rewound then
      if entry.typed then
        self:user(entry.typed)
      elseif entry.role == 'assistant' and entry.text then
        self:add(lines(entry.text, ''))
      elseif entry.role == 'tool' then
        local unwrapped = entry.text:match('^[^\n]*\n(.*)\n[^\n]*$') or entry.text
        local result = { type = 'tool_result', sessionId = '', text = unwrapped, failed = entry.failed }
        self.page:fold(self:add(folded(titles[entry.callId] or '', result)))
      end
      for _, call in ipairs(entry.calls or {}) do
        titles[call.id] = call.name .. ' ' .. vim.fn.strcharpart((call.args:gsub('[%s%z]+', ' ')), 0, 80)
      end
    end
  end
  self:add(lines(last_word, '', 'BelayDim'))
end

return Transcript
