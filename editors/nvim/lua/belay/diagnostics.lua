-- The errors that the user's other language servers report.
local M = {}

---The changedtick at which each buffer's diagnostics were last brought up to date.
---@type table<integer, integer>
local checked = {}

vim.api.nvim_create_autocmd('DiagnosticChanged', {
  group = vim.api.nvim_create_augroup('belay.diagnostics', {}),
  callback = function(event)
    checked[event.buf] = vim.api.nvim_buf_is_valid(event.buf) and vim.b[event.buf].changedtick or nil
  end,
})

---@param buf integer
---@return boolean
local function has_other_server(buf)
  return vim.iter(vim.lsp.get_clients({ bufnr = buf, _uninitialized = true })):any(function(client)
    return client.name ~= 'belay'
  end)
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
  local buf, deadline = require('belay.buffers').find(uri), vim.uv.now() + wait
  local function stale()
    return buf and vim.api.nvim_buf_is_loaded(buf) and checked[buf] ~= vim.b[buf].changedtick
  end
  if buf and stale() then
    sleep(10) -- a buffer that was just loaded gets its servers in a moment
    if stale() and has_other_server(buf) then
      while stale() and vim.uv.now() < deadline do
        sleep(25)
      end
      sleep(100) -- a server may clear the old ones before it sends the new
    end
    if stale() then
      checked[buf] = vim.b[buf].changedtick -- silence is an answer too
    end
  end

  return vim.tbl_map(function(d)
    return { uri = vim.uri_from_bufnr(d.bufnr), line = d.lnum, message = d.message }
  end, vim.diagnostic.get(nil, { severity = vim.diagnostic.severity.ERROR }))
end

return M
