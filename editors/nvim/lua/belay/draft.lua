-- What goes with the next message besides its text, and the sending of it.
local location = require('belay.location')
local ui = require('belay.ui')

---@class belay.Draft
---@field attachments belay.Attachment[]
---@field with_location boolean
---@field replaces? belay.Message The earlier message that is being edited in the prompt.
---@field private project belay.Project
local Draft = {}
Draft.__index = Draft

---@param project belay.Project
---@return belay.Draft
function Draft.new(project)
  local with_location = require('belay.config').get().location
  return setmetatable({ project = project, attachments = {}, with_location = with_location }, Draft)
end

---Adds an attachment, in place of an older one of the same thing, and opens the chat to show it.
---@param attachment belay.Attachment
function Draft:attach(attachment)
  self.attachments = vim.tbl_filter(function(other)
    return (other.context.label or other.name) ~= (attachment.context.label or attachment.name)
  end, self.attachments)
  table.insert(self.attachments, attachment)
  self.project.chat:show()
end

function Draft:detach()
  self.attachments = {}
  self.project.chat:retitle()
end

---@param on boolean
function Draft:set_location(on)
  self.with_location = on
  self.project.chat:retitle()
end

---Puts an earlier message in the prompt, to be sent in place of it. With none, it gives that up.
---@param message? belay.Message
function Draft:replace(message)
  self.replaces = message
  if message then
    self.project.chat:show()
    self.project.chat.prompt:swap(message.text)
    self.project.chat:focus()
  end
  self.project.chat:retitle()
end

---Reports whether a text is a chat command that the model never sees.
---@private
---@param text string
---@return boolean
function Draft:is_command(text)
  return vim.iter(self.project:chat_commands()):any(function(command)
    return not command.prompt and command.name == text:match('^%S*')
  end)
end

---Sends what the user wrote: a message or a chat command. During a turn, a message steers it.
---@param text string
---@param about? {hunk?: belay.Hunk, replaces?: belay.Message}
function Draft:send(text, about)
  local project, hunk, replaces = self.project, about and about.hunk, about and about.replaces
  local params = { text = text, mentions = true }
  if vim.startswith(text, '/') and not project.connection.ready then -- Only the server knows which words are commands.
    return project.connection:when_ready(function()
      self:send(text, about)
    end)
  elseif self:is_command(text) then
    return project:converse(text, 'belay/chat', params)
  end

  local attachments, names = self.attachments, {}
  self.attachments, params.context = {}, {}
  if hunk then
    params.sessionId, params.context[1] = hunk.session, { hunk = hunk.id }
    names[1] = ('the hunk at %s:%d'):format(vim.fs.basename(hunk.path), (require('belay.marks').span(hunk)))
  end
  for _, attachment in ipairs(attachments) do
    table.insert(params.context, attachment.context)
    table.insert(names, attachment.name)
  end
  if self.with_location then
    params.editor = location.get(project)
    table.insert(names, location.describe(params.editor) or nil)
    location.forget_selection()
  end
  if replaces then
    params.replaces, self.replaces = { turn = replaces.turn, steer = replaces.steer }, nil
  end

  local function send()
    project:converse(text, 'belay/chat', params, function(outcome)
      if not outcome and not self.attachments[1] then -- The server did not take the message.
        self.attachments = attachments
      end
    end)
    if names[1] then
      project.transcript:caption('with ' .. ui.one_line(table.concat(names, ' · ')))
    end
  end
  if hunk and hunk.session ~= project.session then
    return project:request('belay/useSession', { sessionId = hunk.session }, send)
  end
  send()
end

return Draft
