-- One project's server: starting it, sending it requests, and starting it again after a crash.
local CRASHED = 'the server crashed, and is restarted with the session'

---@class belay.Connection
---@field client? vim.lsp.Client
---@field ready boolean The server takes requests.
---@field private project belay.Project
---@field private waiting fun()[] The work that waits for the server to be ready.
---@field private restarting boolean The server is starting again after a crash.
---@field private lost_mode? string The mode of a server that crashed, until the next one has it.
---@field private open table<function, true> How to fail each request under way.
---@field private crashed number When, in milliseconds.
local Connection = {}
Connection.__index = Connection

---@param project belay.Project
---@return belay.Connection
function Connection.new(project)
  local self = { project = project, ready = false, waiting = {}, restarting = false, open = {}, crashed = -math.huge }
  return setmetatable(self, Connection)
end

---Starts the server, unless it runs.
function Connection:start()
  if self.client then
    return
  end
  local config, faults = require('belay.config').get()
  for _, fault in ipairs(faults) do
    self.project:complain(fault)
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
      }, { cwd = self.project.root })
      return require('belay.actions').with_diagnostics(rpc)
    end,
    root_dir = self.project.root,
    init_options = next(config.settings) and config.settings or nil,
    capabilities = { experimental = { belay = { navigation = config.navigation, tasks = true } } },
    -- The server must know of each keystroke before it is answered anything.
    flags = { debounce_text_changes = 0, exit_timeout = false },
    handlers = require('belay.requests').handlers(self.project),
    commands = require('belay.actions').commands(self.project),
    on_init = vim.schedule_wrap(function()
      self:resume()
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

---Shows a new server the buffers, and the session that was on screen.
---@private
function Connection:resume()
  for _, buf in ipairs(vim.api.nvim_list_bufs()) do
    self.project:attach(buf)
  end
  local client = self.client
  if not client then
    return
  end
  local function go_on()
    self.ready = true
    if self.restarting then
      self.restarting = false
      self.project.transcript:notice(CRASHED)
    end
    if self.lost_mode then
      self.project:request('belay/setMode', { mode = self.lost_mode })
      self.lost_mode = nil
    end
    while self.ready and self.waiting[1] do
      table.remove(self.waiting, 1)()
    end
  end
  local function subscribe()
    client:request('belay/subscribe', vim.empty_dict(), go_on)
  end
  if not self.project.session then
    return subscribe()
  end
  client:request('belay/useSession', { sessionId = self.project.session }, function(err)
    if err then -- A session is not stored until its first turn.
      return subscribe()
    end
    go_on()
  end)
end

---@private
---@param crashed boolean
---@param cmd string[]
function Connection:exited(crashed, cmd)
  local had_started = self.client and self.client.initialized
  self.client, self.ready = nil, false
  self.project:disconnected()
  if vim.v.exiting ~= vim.NIL then
    return
  end
  if not had_started then -- Neovim keeps what it said for the log, so have it say so again
    vim.system(
      cmd,
      { cwd = self.project.root, timeout = 2000 },
      vim.schedule_wrap(function(result)
        self:fail('the server did not start: ' .. vim.trim((result.stderr or ''):gsub('^belay: ', '') .. ''))
      end)
    )
    return
  end

  local again = crashed and vim.uv.now() - self.crashed > 5000
  self.crashed = crashed and vim.uv.now() or self.crashed
  self.restarting, self.lost_mode = again, self.lost_mode or crashed and self.project.status.mode or nil
  self:fail(again and CRASHED or 'the server has stopped; the next message starts it', not crashed)
  if again then
    self:start()
  end
end

---Ends every request with an error.
---@private
---@param why string
---@param quiet? boolean Say nothing if there was no request.
function Connection:fail(why, quiet)
  local failures = vim.tbl_keys(self.open)
  self.waiting = {}
  for _, fail in ipairs(failures) do
    fail(why)
  end
  if #failures == 0 and not quiet then
    self.project:complain(why)
  end
end

---Calls a function as soon as the server is ready, unless that fails to start.
---@param run fun()
function Connection:when_ready(run)
  if self.ready then
    return run()
  end
  table.insert(self.waiting, run)
  self:start()
end

---Sends a request as soon as the server is ready.
---@param method string
---@param params table
---@param on_result? fun(result: any)
---@param on_error fun(why: string)
function Connection:request(method, params, on_result, on_error)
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

return Connection
