-- The errors that the user's other language servers report.
local buffers = require('belay.buffers')

local M = {}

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

---Watches a buffer's other servers, and reports whether it has any.
---@param buf integer
---@return boolean
local function watch_servers(buf)
  local others = vim.tbl_filter(function(client)
    return client.name ~= 'belay'
  end, vim.lsp.get_clients({ bufnr = buf, _uninitialized = true }))
  vim.iter(others):each(watch)
  return others[1] ~= nil
end

---@param ms integer
local function sleep(ms)
  local co = coroutine.running()
  vim.defer_fn(function()
    coroutine.resume(co)
  end, ms)
  coroutine.yield()
end

---Returns all errors, once a buffer's are up to date or the wait is over. It runs in a coroutine.
---@param uri string
---@param wait integer In milliseconds.
---@return {uri: string, line: integer, message: string}[]
function M.errors(uri, wait)
  local buf, deadline = buffers.find(uri), vim.uv.now() + wait
  local function stale()
    return buf and vim.api.nvim_buf_is_loaded(buf) and checked[buf] ~= versions[buf]
  end
  if buf and (watch_servers(buf) or stale()) then
    sleep(10) -- a buffer that was just loaded gets its servers in a moment
    if watch_servers(buf) and stale() then
      while stale() and vim.uv.now() < deadline do
        sleep(25)
      end
      sleep(100) -- a server may clear the old ones before it sends the new
    end
    if stale() then
      checked[buf] = versions[buf] -- silence is an answer too
    end
  end

  return vim.tbl_map(function(d)
    return { uri = vim.uri_from_bufnr(d.bufnr), line = d.lnum, message = d.message }
  end, vim.diagnostic.get(nil, { severity = vim.diagnostic.severity.ERROR }))
end

return M
