local M = {}

---@class belay.Status
---@field ready? boolean The server takes requests.
---@field mode? string
---@field model? string
---@field sandbox? string
---@field context? integer
---@field window? integer
---@field usage? {costUsd: number}

---Takes what an event says of the session, and reports whether it said anything.
---@param status belay.Status
---@param event table
---@return boolean
function M.update(status, event)
  local changed = false
  for _, field in ipairs({ 'mode', 'model', 'sandbox', 'context', 'window', 'usage' }) do
    if event[field] then
      status[field], changed = event[field], true
    end
  end
  return changed
end

---@param project belay.Project
---@return string
function M.line(project)
  local s = project.status
  local parts = { project.asks:pending() and 'Belay asks' or project:working() and 'Belay works' or 'Belay' }
  table.insert(parts, s.mode)
  table.insert(parts, s.model and (s.model:gsub(' at .*', ''):gsub(' %(.*', '')))
  table.insert(parts, s.sandbox and s.sandbox:match('^%S+'))
  if s.context and s.window then
    table.insert(parts, ('%dk/%dk'):format(math.ceil(s.context / 1000), s.window / 1000))
  end
  if s.usage then
    table.insert(parts, ('$%.2f'):format(s.usage.costUsd))
  end
  -- A statusline may take the result for a format, so a model's name brings no % into it.
  return (table.concat(parts, ' · '):gsub('[%%%c]', ''))
end

return M
