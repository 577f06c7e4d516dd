-- The user's other language servers, and ways to wait for them. What waits must run in a coroutine.
local M = {}

---Returns the servers of a buffer, or all, including those that are still starting.
---@param buf? integer
---@return vim.lsp.Client[]
function M.of(buf)
  return vim.tbl_filter(function(client)
    return client.name ~= 'belay' and not client:is_stopped()
  end, vim.lsp.get_clients({ bufnr = buf, _uninitialized = true }))
end

---@param ms integer
function M.sleep(ms)
  local co = coroutine.running()
  vim.defer_fn(function()
    coroutine.resume(co)
  end, ms)
  coroutine.yield()
end

---Waits for a condition to hold, and leaves Neovim free meanwhile.
---@param deadline number As vim.uv.now() counts.
---@param condition fun(): any
function M.wait(deadline, condition)
  while not condition() and vim.uv.now() < deadline do
    M.sleep(20)
  end
end

---Sends a request, and returns its result, or else why there is none.
---@param client vim.lsp.Client
---@param method string
---@param params table
---@param buf integer?
---@param deadline number
---@return any result, string? fault
function M.request(client, method, params, buf, deadline)
  local answer
  local sent, id = client:request(method, params, function(err, result)
    answer = { result = result, fault = err and ('%s says: %s'):format(client.name, err.message) }
  end, buf)
  M.wait(sent and deadline or 0, function()
    return answer
  end)
  if answer then
    return answer.result, answer.fault
  elseif id then
    client:cancel_request(id)
  end
  return nil, client.name .. ' did not answer in time.'
end

return M
