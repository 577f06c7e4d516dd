-- A project's tasks as the server last listed them, and the starting of new ones.
local alerts = require('belay.alerts')
local ui = require('belay.ui')

---@class belay.Task
---@field id string
---@field status 'running'|'waiting'|'passed'|'done'|'failed'|'stopped'
---@field prompt string
---@field folder? string Its copy of the project.
---@field sessionId? string
---@field model? string
---@field usage {outputTokens: integer}
---@field ask? {title: string}
---@field changed? string[]
---@field lines integer
---@field applied? string
---@field attempts? belay.Task[]

---@class belay.Tasks
---@field all belay.Task[] The oldest first.
---@field faults table<string, string> Why tasks could not be applied, by id.
---@field findings table<string, string> What the last review of a task found, as a message for it, by id.
---@field list belay.TaskList
---@field private project belay.Project
---@field private told table<string, string> How each task stood when that was last passed on, by id.
local Tasks = {}
Tasks.__index = Tasks

local ENDINGS = { passed = 'has passed its check', done = 'is done', failed = 'has failed', stopped = 'has stopped' }

---@param project belay.Project
---@return belay.Tasks
function Tasks.new(project)
  local list = require('belay.task_list').new(project)
  return setmetatable({ project = project, all = {}, faults = {}, findings = {}, told = {}, list = list }, Tasks)
end

---@param task belay.Task
---@return boolean
function Tasks.is_active(task)
  return task.status == 'running' or task.status == 'waiting'
end

---Returns each task, followed by its attempts.
---@return belay.Task[]
function Tasks:with_attempts()
  local found = {}
  for _, task in ipairs(self.all) do
    vim.list_extend(found, { task, unpack(task.attempts or {}) })
  end
  return found
end

---Returns the task or attempt that has a value in a field. An attempt comes before the task that it stands for.
---@param field 'id'|'sessionId'|'folder'
---@param value string
---@return belay.Task?
function Tasks:find(field, value)
  return vim.iter(self:with_attempts()):rfind(function(task)
    return task[field] == value
  end)
end

---Returns how many tasks are at work, and how many have ended and are not applied.
---@return integer active, integer ended
function Tasks:count()
  local active, ended = 0, 0
  for _, task in ipairs(self.all) do
    if Tasks.is_active(task) then
      active = active + 1
    elseif not task.applied then
      ended = ended + 1
    end
  end
  return active, ended
end

---Fires BelayTask for each task that stands otherwise than before, and tells the user of those that have ended.
---@private
function Tasks:report_changes()
  local ended = {}
  for _, task in ipairs(self.all) do
    -- A task that was resumed may have ended again between two lists. Its tokens show that.
    local state = Tasks.is_active(task) and task.status or task.applied or task.status .. task.usage.outputTokens
    if self.told[task.id] ~= state then
      self.told[task.id], self.faults[task.id], self.findings[task.id] = state, nil, nil
      alerts.emit('BelayTask', vim.tbl_extend('force', task, { root = self.project.root }))
      table.insert(ended, not task.applied and ENDINGS[task.status] and task or nil)
    end
  end
  if ended[1] then
    local news = ended[2] and #ended .. ' tasks have ended'
      or ('task %s %s'):format(ended[1].id, ENDINGS[ended[1].status])
    ui.announce(news .. ': see :Belay tasks')
    alerts.ring()
  end
end

---Closes the buffers of a copy that has been deleted, unless the user has changed them.
---@param task belay.Task
local function close_deleted_copy(task)
  for _, info in ipairs(task.folder and not vim.uv.fs_stat(task.folder) and vim.fn.getbufinfo() or {}) do
    if vim.startswith(info.name .. '/', task.folder .. '/') and info.changed == 0 then
      ui.retire(info.bufnr)
    end
  end
end

---Takes in the server's list.
---@param all belay.Task[]
function Tasks:take(all)
  vim.iter(self:with_attempts()):each(close_deleted_copy)
  self.all = all
  self:report_changes()
  self.list:draw()
  require('belay.task_view').refresh(self.project)
  require('belay.asks').redraw() -- A task's ask may have come before the list that names it.
  self.project.chat:retitle()
end

---Divides a text after its first word, or after the quoted words that begin it.
---@param text string
---@return string? value, string rest
local function cut_value(text)
  local _, value, rest = (text .. ' '):match('^(["\'])(.-)%1%s(.*)$')
  if not value then
    value, rest = text:match('^([^%s"\']%S*)(.*)$')
  end
  return value, vim.trim(rest or '')
end

---Reads `[--until CHECK] [--attempts N] [--model NAMES] PROMPT`.
---@param text string
---@return table? params For belay/startTask.
---@return string? fault
local function parse(text)
  local params = {}
  while vim.startswith(text, '--') do
    local flag, rest = text:match('^(%S+)%s*(.*)$')
    local value, after = cut_value(rest)
    if flag == '--until' and value then
      params['until'] = value
    elseif flag == '--model' and value then
      params.models = vim.split(value, ',')
    elseif flag == '--attempts' and value and value:match('^[1-9]%d?$') then
      params.attempts = tonumber(value)
    else
      return nil, 'use :Belay task [--until "CHECK"] [--attempts N] [--model NAMES] PROMPT'
    end
    text = after
  end
  params.text = text
  return params
end

---Sends belay/startTask.
---@param params table
function Tasks:launch(params)
  ui.hint('Copying the project for the task…')
  self.project:request('belay/startTask', params, function(result)
    local task = self:find('id', result.id)
    if not task or task.status == 'running' then -- Otherwise the user has had later news.
      ui.announce(('started task %s: see :Belay tasks'):format(result.id))
    end
  end)
end

---Starts a task. With no prompt, it asks for one, and for a check.
---@param text string The prompt, after any flags.
---@param place? belay.Place What the task is about.
function Tasks:start(text, place)
  local params, fault = parse(text)
  if not params then
    return ui.warn(fault --[[@as string]])
  end
  if place then
    self.project:attach(vim.uri_to_bufnr(place.uri))
    params.uri, params.range = place.uri, place.range
  end
  if params.text ~= '' then
    return self:launch(params)
  end
  vim.ui.input({ prompt = 'Task: ' }, function(prompt)
    if not prompt or vim.trim(prompt) == '' then
      return
    end
    local question = { prompt = 'Until this command passes (optional): ', default = params['until'] }
    vim.ui.input(question, function(check)
      if check then
        params.text, params['until'] = prompt, check
        self:launch(params)
      end
    end)
  end)
end

return Tasks
