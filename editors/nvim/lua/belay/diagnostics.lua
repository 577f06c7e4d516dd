-- The errors that the user's other language servers report.
local buffers = require('belay.buffers')
local servers = require('belay.servers')

local M = {}

---How long a server may go on reporting after its first report on a change. Some clear the old errors first.
local AFTERMATH_MS = 100

---How long a buffer that was just loaded is given to get its servers.
local ATTACH_MS = 200

local versions = vim.lsp.util.buf_versions

---The version at which each buffer's diagnostics were last brought up to date.
---@type table<integer, integer>
local checked = {}

---Set while Neovim takes in a report on an earlier version of a buffer.
local outdated = false

vim.api.nvim_create_autocmd({ 'DiagnosticChanged', 'BufReadPost' }, {
  group = vim.api.nvim_create_augroup('belay.diagnostics', {}),
  callback = function(event)
    checked[event.buf] = event.event == 'DiagnosticChanged' and not outdated and versions[event.buf] or nil
  end,
})

---@type table<integer, true>
local watched = {}

---Looks at the version on a server's reports, which Neovim drops. A late one must not pass for news of an edit.
---@param client vim.lsp.Client
local function watch(client)
  if watched[client.id] then
    return
  end
  watched[client.id] = true
  local method = 'textDocument/publishDiagnostics'
  local own = client.handlers[method]
  local function handler(err, params, ...)
    local buf, take = buffers.find(params.uri), own or vim.lsp.handlers[method]
    outdated = buf ~= nil and type(params.version) == 'number' and params.version < versions[buf]
    take(err, params, ...)
    outdated = false
  end
  client.handlers = vim.tbl_extend('force', client.handlers, { [method] = handler })
end

---@param buf integer
---@return boolean
local function stale(buf)
  return vim.api.nvim_buf_is_loaded(buf) and checked[buf] ~= versions[buf]
end

---Asks the servers that report only on request. Neovim asks them only about buffers that are in a window.
---@param buf integer
---@param asked table<string, true> The pairs of buffer and server that need no second request.
local function pull(buf, asked)
  local method = 'textDocument/diagnostic'
  for _, client in ipairs(servers.of(buf)) do
    local pair = buf .. ' ' .. client.id
    if not asked[pair] and client.initialized and client:supports_method(method, buf) then
      asked[pair] = true
      local identifier = vim.tbl_get(client.server_capabilities, 'diagnosticProvider', 'identifier')
      client:request(method, { textDocument = { uri = vim.uri_from_bufnr(buf) }, identifier = identifier }, nil, buf)
    end
  end
end

---Tells the servers of a file that is gone. On Linux, Neovim watches no files for them.
---@param uri string
local function report_deletion(uri)
  for _, client in ipairs(servers.of()) do
    if client.initialized then
      local deleted = { uri = uri, type = vim.lsp.protocol.FileChangeType.Deleted }
      client:notify('workspace/didChangeWatchedFiles', { changes = { deleted } })
    end
  end
end

---Has gopls check the packages that depend on a buffer now. By itself it does that a second after a change.
---@param client vim.lsp.Client
---@param buf integer
---@param deadline number
local function check_dependents(client, buf, deadline)
  local command = 'gopls.diagnose_files'
  if
    vim.list_contains(
      vim.tbl_get(client.server_capabilities or {}, 'executeCommandProvider', 'commands') or {},
      command
    )
  then
    local params = { command = command, arguments = { { Files = { vim.uri_from_bufnr(buf) } } } }
    servers.request(client, 'workspace/executeCommand', params, buf, deadline)
  end
end

---Waits for the reports on some buffers.
---@param bufs integer[]
---@param deadline number
local function await_reports(bufs, deadline)
  local asked, clients = {}, {}
  local awaited = vim.tbl_filter(function(buf)
    for _, client in ipairs(servers.of(buf)) do
      watch(client)
      clients[client] = buf
    end
    return servers.of(buf)[1] ~= nil and stale(buf)
  end, bufs)
  servers.wait(deadline, function()
    local waiting = vim.tbl_filter(stale, awaited)
    for _, buf in ipairs(waiting) do
      pull(buf, asked)
    end
    return not waiting[1]
  end)
  for client, buf in pairs(clients) do
    if vim.api.nvim_buf_is_loaded(buf) then
      check_dependents(client, buf, deadline)
    end
  end
  if awaited[1] then
    servers.sleep(AFTERMATH_MS)
  end
  for _, buf in ipairs(vim.tbl_filter(stale, bufs)) do
    checked[buf] = versions[buf] -- Silence is an answer too.
  end
end

---Returns all errors, once those of some files are up to date or the wait is over. It runs in a coroutine.
---@param uris string[]
---@param wait integer In milliseconds.
---@return {uri: string, line: integer, message: string}[]
function M.errors(uris, wait)
  local deadline, bufs = vim.uv.now() + wait, {}
  for _, uri in ipairs(uris) do
    bufs[#bufs + 1] = buffers.find(uri)
    if not vim.uv.fs_stat(vim.uri_to_fname(uri)) then
      report_deletion(uri)
    end
  end
  servers.wait(math.min(deadline, vim.uv.now() + ATTACH_MS), function()
    return vim.iter(bufs):all(function(buf)
      return checked[buf] ~= nil or servers.of(buf)[1] ~= nil
    end)
  end)
  await_reports(bufs, deadline)

  return vim.tbl_map(function(d)
    return { uri = vim.uri_from_bufnr(d.bufnr), line = d.lnum, message = d.message }
  end, vim.diagnostic.get(nil, { severity = vim.diagnostic.severity.ERROR }))
end

return M
