-- One project's server, and the session that is on screen.
local alerts = require('belay.alerts')
local asks = require('belay.asks')
local ui = require('belay.ui')

local CRASHED = 'the server crashed, and is restarted with the session'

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

---@class belay.Project
---@field root string
---@field client? vim.lsp.Client
---@field session? string
---@field private commands? belay.ChatCommand[] The chat commands, as of the last outcome.
---@field status belay.Status
---@field transcript belay.Transcript
---@field chat belay.Chat
---@field review belay.Review
---@field draft belay.Draft
---@field plan_ready? boolean The session's last turn has made a plan, in plan mode.
---@field private running boolean The session has a turn under way.
---@field private sent table<table, true> The requests under way that were sent from the session's chat.
---@field private waiting fun()[] The work that waits for the server to be ready.
---@field private restarting boolean The server is starting again after a crash.
---@field private lost_mode? string The mode of a server that crashed, until the next one has it.
---@field private open table<function, true> How to fail each request under way.
---@field private crashed integer When, in milliseconds.
local Project = {}
Project.__index = Project

---@param root string
---@return belay.Project
function Project.new(root)
  local self =
    setmetatable({ root = root, status = {}, sent = {}, waiting = {}, open = {}, crashed = -math.huge }, Project)
  self.running, self.restarting = false, false
  self.transcript = require('belay.transcript').new()
  self.chat = require('belay.chat').new(self)
  self.review = require('belay.review').new(self)
  self.draft = require('belay.draft').new(self)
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
  if self.client and self:has(buf) then
    if not vim.lsp.buf_is_attached(buf, self.client.id) then
      vim.lsp.buf_attach_client(buf, self.client.id)
      self.review:mark(buf)
    end
  end
end

---Starts the server, unless it runs.
function Project:start()
  if self.client then
    return
  end
  local config, faults = require('belay.config').get()
  for _, fault in ipairs(faults) do
    self:complain(fault)
  end
  if vim.fn.executable(config.cmd[1] or '') == 0 then
    return self:fail(
      ('cannot find %q: put it on your PATH, or set `cmd` (see :help belay-options)'):format(config.cmd[1] or '')
    )
  end

  local id = vim.lsp.start({
    name = 'belay',
    cmd = function(dispatchers)
      local rpc = vim.lsp.rpc.start(config.cmd, {
        notification = dispatchers.notification,
        server_request = dispatchers.server_request,
        on_error = dispatchers.on_error,
        on_exit = function(code, signal)
          -- Neovim's own report of a crash brings the hit-enter prompt, which would hold up the restart.
          dispatchers.on_exit(0, 0)
          vim.schedule(function()
            self:exited(code ~= 0 or signal ~= 0 and signal ~= 15, config.cmd)
          end)
        end,
      }, { cwd = self.root })
      return require('belay.actions').with_diagnostics(rpc)
    end,
    root_dir = self.root,
    init_options = next(config.settings) and config.settings or nil,
    capabilities = { experimental = { belay = { navigation = config.navigation } } },
    -- The server must know of each keystroke before it is answered anything.
    flags = { debounce_text_changes = 0, exit_timeout = false },
    handlers = require('belay.requests').handlers(self),
    commands = require('belay.actions').commands(self),
    on_init = vim.schedule_wrap(function()
      self:ready()
    end),
  }, {
    attach = false,
    reuse_client = function()
      return false
    end,
  })
  self.client = id and vim.lsp.get_client_by_id(id) or nil
  if not self.client then
    self:fail('the server did not start: see :checkhealth belay')
  end
end

---@private
function Project:ready()
  for _, buf in ipairs(vim.api.nvim_list_bufs()) do
    self:attach(buf)
  end
  local client = self.client
  if not client then
    return
  end
  local function go_on()
    self.status.ready = true
    if self.restarting then
      self.restarting = false
      self.transcript:notice(CRASHED)
    end
    if self.lost_mode then
      self:request('belay/setMode', { mode = self.lost_mode })
      self.lost_mode = nil
    end
    while self.status.ready and self.waiting[1] do
      table.remove(self.waiting, 1)()
    end
  end
  local function subscribe()
    client:request('belay/subscribe', vim.empty_dict(), go_on)
  end
  if not self.session then
    return subscribe()
  end
  client:request('belay/useSession', { sessionId = self.session }, function(err)
    if err then -- A session is not stored until its first turn.
      return subscribe()
    end
    go_on()
  end)
end

---@private
---@param crashed boolean
---@param cmd string[]
function Project:exited(crashed, cmd)
  local had_started = self.client and self.client.initialized
  self.client, self.status.ready, self.running = nil, false, false
  asks.clear(self)
  if vim.v.exiting ~= vim.NIL then
    return
  end
  if not had_started then -- Neovim keeps what it said for the log, so have it say so again
    vim.system(
      cmd,
      { cwd = self.root, timeout = 2000 },
      vim.schedule_wrap(function(result)
        self:fail('the server did not start: ' .. vim.trim((result.stderr or ''):gsub('^belay: ', '') .. ''))
      end)
    )
    return
  end

  local again = crashed and vim.uv.now() - self.crashed > 5000
  self.crashed = crashed and vim.uv.now() or self.crashed
  self.restarting, self.lost_mode, self.status.model = again, self.lost_mode or crashed and self.status.mode or nil, nil
  self:fail(again and CRASHED or 'the server has stopped; the next message starts it', not crashed)
  if again then
    self:start()
  end
end

---Ends every request with an error.
---@private
---@param why string
---@param quiet? boolean Say nothing if there was no request.
function Project:fail(why, quiet)
  local failures = vim.tbl_keys(self.open)
  self.waiting = {}
  for _, fail in ipairs(failures) do
    fail(why)
  end
  if #failures == 0 and not quiet then
    self:complain(why)
  end
end

---Calls a function as soon as the server is ready, unless that fails to start.
---@param run fun()
function Project:when_ready(run)
  if self.status.ready then
    return run()
  end
  table.insert(self.waiting, run)
  self:start()
end

---Sends a request as soon as the server is ready.
---@param method string
---@param params table
---@param on_result? fun(result: any)
---@param on_error? fun(why: string)
function Project:request(method, params, on_result, on_error)
  on_error = on_error or function(why)
    self:complain(why)
  end
  local function fail(why)
    if self.open[fail] then
      self.open[fail] = nil
      on_error(why)
    end
  end
  local function answered(err, result)
    if err then
      return fail(err.message)
    end
    if self.open[fail] and on_result then
      on_result(result)
    end
    self.open[fail] = nil
  end
  self.open[fail] = true
  self:when_ready(function()
    if not (self.client and self.client:request(method, next(params) and params or vim.empty_dict(), answered)) then
      fail('the server has stopped')
    end
  end)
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
    if self.client or not self:working() then -- A message that steered shares the failure of its turn.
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
  local capabilities = self.client and self.client.server_capabilities or {}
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
