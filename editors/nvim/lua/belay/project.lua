-- A project's parts, and the session that is on screen.
local alerts = require('belay.alerts')
local asks = require('belay.asks')
local ui = require('belay.ui')

---@class belay.Event
---@field type string
---@field sessionId? string
---@field text string
---@field past? boolean It was rebuilt from the store.
---@field callId? string
---@field tool? string
---@field failed? boolean
---@field denied? boolean
---@field fault? string
---@field diff? string
---@field todos? {status: string, content: string}[]
---@field command? string
---@field stopReason? string
---@field cause? string
---@field changed? string[]
---@field mode? string
---@field turn? integer
---@field steer? integer

---@class belay.ChatCommand
---@field name string
---@field description string
---@field prompt? boolean It runs a turn.

---@class belay.Outcome
---@field sessionId string
---@field stopReason string
---@field text string
---@field findings? {path: string, line: integer, message: string}[]

---@class belay.Project
---@field root string
---@field connection belay.Connection
---@field session? string
---@field private commands? belay.ChatCommand[] The chat commands, as of the last outcome.
---@field status belay.Status
---@field transcript belay.Transcript
---@field chat belay.Chat
---@field review belay.Review
---@field draft belay.Draft
---@field tasks belay.Tasks
---@field plan_ready? boolean The session's last turn has made a plan, in plan mode.
---@field private running boolean The session has a turn under way.
---@field private sent table<table, true> The requests under way that were sent from the session's chat.
local Project = {}
Project.__index = Project

---@param root string
---@return belay.Project
function Project.new(root)
  local self = setmetatable({ root = root, status = {}, sent = {}, running = false }, Project)
  self.connection = require('belay.connection').new(self)
  self.transcript = require('belay.transcript').new()
  self.chat = require('belay.chat').new(self)
  self.review = require('belay.review').new(self)
  self.draft = require('belay.draft').new(self)
  self.tasks = require('belay.tasks').new(self)
  return self
end

---@param path string
---@return boolean
function Project:holds(path)
  return vim.startswith(path .. '/', self.root .. '/')
end

---Reports whether a buffer is a file of the project, or a link to one.
---@param buf integer
---@return boolean
function Project:has(buf)
  local path = require('belay.projects').is_file(buf) and vim.api.nvim_buf_get_name(buf)
  return path and (self:holds(path) or self:holds(vim.uv.fs_realpath(path) or path))
end

---Shows the server the buffers whose files have come back.
function Project:revive()
  for _, buf in ipairs(require('belay.buffers').revive()) do
    self:attach(buf)
  end
end

---@param buf integer
function Project:attach(buf)
  local client = self.connection.client
  if client and self:has(buf) and not vim.lsp.buf_is_attached(buf, client.id) then
    vim.lsp.buf_attach_client(buf, client.id)
    self.review:mark(buf)
  end
end

---Sends a request as soon as the server is ready. By default, a failure is shown in the chat.
---@param method string
---@param params table
---@param on_result? fun(result: any)
---@param on_error? fun(why: string)
function Project:request(method, params, on_result, on_error)
  self.connection:request(method, params, on_result, on_error or function(why)
    self:complain(why)
  end)
end

---Forgets what ended with the server.
function Project:disconnected()
  self.running, self.status.model = false, nil
  asks.clear(self)
  self.tasks:take({}) -- The next server lists them, unless there are none by then.
end

---Reports whether the session on screen has work under way.
---@return boolean
function Project:working()
  return self.running or next(self.sent) ~= nil
end

---Sends a request that has an outcome, and shows it in the chat.
---@param text string What the user asked for.
---@param method string
---@param params table
---@param after? fun(outcome?: belay.Outcome) It is called when the request has ended, in any way.
function Project:converse(text, method, params, after)
  local echo = self.transcript:echo(text)
  self.sent[echo] = true
  local function ended(outcome)
    self.sent[echo] = nil
    self.transcript:forget(echo)
    if after then
      after(outcome)
    end
    self.chat:retitle()
  end
  ---@param outcome belay.Outcome
  self:request(method, params, function(outcome)
    -- Until it has a turn, a chat command is about the project's latest session, whose events are not shown.
    if self.sent[echo] and outcome.sessionId ~= self.session then
      self:inform(outcome.text)
    end
    ended(outcome)
    self.review:refresh()
    self:request('belay/commands', {}, function(commands) -- A turn may have found the prompts of MCP servers.
      self.commands = commands
    end, function() end)
  end, function(why)
    ended()
    if self.connection.client or not self:working() then -- A message that steered shares the failure of its turn.
      self:event({ type = 'done', stopReason = 'error', text = why, sessionId = self.session })
    end
  end)
  self.chat:retitle()
end

---Shows another session, or with no id a new one. A turn of the one before goes on.
---@param id? string
function Project:use_session(id)
  self:request('belay/useSession', { sessionId = id }, function(result)
    if not id then
      self:inform(('Began session %s.'):format(result.sessionId))
    end
  end)
end

---Shows an answer in the chat, and announces it if that is closed.
---@param text string
function Project:inform(text)
  self.transcript:answer(text)
  if not self.chat:visible() then
    ui.announce(text)
  end
end

---Shows a fault in the chat, and announces it if that is closed.
---@param why string
function Project:complain(why)
  self.transcript:notice(why)
  if not self.chat:visible() then
    ui.announce(why, vim.log.levels.WARN)
  end
end

---@param result belay.Event
---@return boolean
local function may_change_files(result)
  return result.diff ~= nil or result.tool == 'run_bash' or vim.startswith(result.tool or '', 'mcp__')
end

---@param event belay.Event
function Project:event(event)
  if event.type == 'reset' then
    return self:reset(event.sessionId)
  elseif event.sessionId == self.session then -- Another's events come again when the user goes back to it.
    self:show_event(event)
  end
  if event.past then
    return
  elseif event.type == 'start' then
    alerts.emit('BelayStart', { root = self.root, session = event.sessionId })
  elseif event.type == 'tool_result' and may_change_files(event) then
    self.review:refresh()
  elseif event.type == 'done' then
    alerts.done(self, event)
  end
end

---Makes room for a session's past.
---@private
---@param session string
function Project:reset(session)
  if self.session then -- What the chat holds before the first session is meant for that one.
    self.transcript:clear(session == self.session)
    self.sent = session == self.session and self.sent or {}
  end
  self.session, self.running, self.status.context, self.status.usage = session, false, nil, nil
  self.plan_ready, self.draft.replaces = false, nil
  self.review:refresh()
  asks.redraw()
  self.chat:retitle()
end

---@private
---@param event belay.Event
function Project:show_event(event)
  local was_running = self.running
  if event.type == 'start' or event.type == 'done' and not event.command then
    self.running = event.type == 'start'
    self.plan_ready = event.stopReason == 'done' and self.status.mode == 'plan'
  end
  self.transcript:event(event)
  if event.type == 'done' and not event.command and self.plan_ready then
    self.transcript:hint('To start on this plan, press Ctrl-Y in the prompt, or run :Belay approve.')
  end
  if require('belay.status').update(self.status, event) or self.running ~= was_running then
    self.chat:retitle()
  end
end

---@return belay.ChatCommand[]
function Project:chat_commands()
  local client = self.connection.client
  local capabilities = client and client.server_capabilities or {}
  return self.commands or vim.tbl_get(capabilities, 'experimental', 'belay', 'commands') or {}
end

---Reports whether there is a plan that the user can approve.
---@return boolean
function Project:has_plan()
  return self.plan_ready == true and self.status.mode == 'plan' and not self:working()
end

---@param choice {provider?: string, model?: string}
function Project:set_model(choice)
  self:request('belay/setModel', choice, function(result)
    self:inform(('The model is %s.'):format(result.model))
  end)
end

---Stops the turn of a session, by default the one on screen.
---@param session? string
function Project:cancel(session)
  if session or self:working() then
    local argument = { sessionId = session or self.session }
    self:request('workspace/executeCommand', { command = 'belay.cancel', arguments = { argument } })
  end
end

return Project
