-- What a status line shows of a project.
local ui = require('belay.ui')

local M = {}

---@class belay.Status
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

---Returns what the public API says of a project.
---@param project belay.Project
---@return belay.State
function M.state(project)
  local s, active, ended = project.status, project.tasks:count()
  return {
    root = project.root,
    session = project.session,
    activity = require('belay.asks').pending(project) and 'asking' or project:working() and 'working' or 'idle',
    mode = s.mode,
    model = s.model and (s.model:gsub(' at .*', ''):gsub(' %(.*', '')),
    sandbox = s.sandbox and s.sandbox:match('^%S+'),
    context = s.context,
    window = s.window,
    cost = s.usage and s.usage.costUsd,
    hunks = #project.review.hunks,
    active_tasks = active,
    ended_tasks = ended,
  }
end

---@param project belay.Project
---@return string
function M.line(project)
  local s = M.state(project)
  local parts = { ({ asking = 'Belay asks', working = 'Belay works', idle = 'Belay' })[s.activity] }
  table.insert(parts, s.mode)
  table.insert(parts, s.hunks > 0 and s.hunks .. ' to review' or nil)
  table.insert(parts, s.active_tasks > 0 and ui.count(s.active_tasks, 'task') .. ' at work' or nil)
  table.insert(parts, s.ended_tasks > 0 and ui.count(s.ended_tasks, 'task') .. ' ended' or nil)
  table.insert(parts, s.model)
  table.insert(parts, s.sandbox)
  if s.context and s.window then
    table.insert(parts, ('%dk/%dk'):format(math.ceil(s.context / 1000), s.window / 1000))
  end
  if s.cost then
    table.insert(parts, ('$%.2f'):format(s.cost))
  end
  -- A statusline may take the result for a format, so a model's name brings no % into it.
  return (table.concat(parts, ' · '):gsub('[%%%c]', ''))
end

return M
