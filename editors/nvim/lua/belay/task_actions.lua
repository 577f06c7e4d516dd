-- What the user can do to a task: with a key in the list or in a task's view, or with `:Belay tasks ACTION ID`.
local ui = require('belay.ui')
local view = require('belay.task_view')

local M = {}

---@alias belay.TaskAction fun(project: belay.Project, task: belay.Task, text?: string)

---@type table<string, belay.TaskAction>
local actions = {}

---Sends belay/task, and passes on the answer.
---@param project belay.Project
---@param action string
---@param task belay.Task
---@param text? string
local function send(project, action, task, text)
  project:request('belay/task', { action = action, id = task.id, text = text }, function(outcome)
    if outcome.stopReason ~= 'done' then
      project:complain(outcome.text)
    elseif outcome.text ~= '' then
      ui.announce(outcome.text)
    end
  end)
end

---Warns, and returns true, if the user has edits in a task's copy that the server would not see.
---@param task belay.Task
---@return boolean
local function has_unsaved_edits(task)
  for _, info in ipairs(task.folder and vim.fn.getbufinfo({ bufmodified = 1 }) or {}) do
    if vim.startswith(info.name, task.folder .. '/') then
      ui.announce(("save %s in the task's copy first"):format(vim.fs.basename(info.name)), vim.log.levels.WARN)
      return true
    end
  end
  return false
end

function actions.show(project, task)
  view.open(project, task, 'show')
end

function actions.open(project, task)
  actions[task.ask and 'answer' or 'show'](project, task)
end

function actions.diff(project, task)
  view.open(project, task, 'diff')
end

function actions.copy(_, task)
  if not task.folder then
    return ui.warn('this task has no copy any more')
  elseif not task.changed then
    return ui.visit(ui.buffer_for(task.folder))
  end
  local choices = vim.list_extend({}, task.changed)
  table.insert(choices, '.')
  vim.ui.select(choices, {
    prompt = "Open in the task's copy",
    format_item = function(name)
      return name == '.' and 'Its folder' or ui.one_line(name)
    end,
  }, function(name)
    if name == '.' then
      ui.visit(ui.buffer_for(task.folder))
    elseif name then
      local uri = vim.uri_from_fname(vim.fs.joinpath(task.folder, name))
      ui.visit(require('belay.buffers').load(uri) or vim.uri_to_bufnr(uri))
    end
  end)
end

function actions.answer(project, task, text)
  if text and text ~= '' then
    send(project, 'answer', task, text)
  elseif not require('belay.asks').focus_task(project, task) then
    send(project, 'answer', task) -- The server asks again, or says that there is no ask.
  end
end

function actions.review(project, task)
  project.chat:show()
  project:converse('/review task ' .. task.id, 'belay/task', { action = 'review', id = task.id }, function(outcome)
    local findings = vim.tbl_map(function(finding)
      local name = task.folder and vim.fs.relpath(task.folder, finding.path) or finding.path
      return ('%s:%d: %s'):format(name, finding.line, finding.message)
    end, outcome and outcome.findings or {})
    project.tasks.findings[task.id] = findings[1]
      and ui.one_line('Fix these findings: ' .. table.concat(findings, '; '))
    if findings[1] then
      project.transcript:hint('In :Belay tasks, c hands these to the task, and o shows them in its copy.')
    end
  end)
end

function actions.apply(project, task)
  if has_unsaved_edits(task) then
    return
  end
  local from = (project.tasks.list:focused() or vim.b.belay_task) and vim.api.nvim_get_current_win()
  local tasks, params = project.tasks, { action = 'apply', id = task.id }
  project:converse('Apply task ' .. task.id, 'belay/task', params, function(outcome)
    local applied = outcome and outcome.stopReason == 'done'
    tasks.faults[task.id] = outcome and not applied and outcome.text or nil
    tasks.list:draw()
    if applied then
      view.close(project, task.id)
      project.review:refresh(function()
        if project.review.hunks[1] and from == vim.api.nvim_get_current_win() and vim.fn.mode() == 'n' then
          tasks.list:close()
          project.review:jump(1)
        end
      end)
    end
  end)
end

function actions.update(project, task)
  if not has_unsaved_edits(task) then
    send(project, 'update', task)
  end
end

function actions.stop(project, task)
  send(project, 'stop', task)
end

function actions.resume(project, task, text)
  if text then
    return send(project, 'resume', task, text)
  end
  vim.ui.input({ prompt = 'Tell the task (optional): ', default = project.tasks.findings[task.id] }, function(typed)
    if typed then
      send(project, 'resume', task, vim.trim(typed))
    end
  end)
end

function actions.discard(project, task)
  local is_applied = vim.iter(task.attempts or { task }):all(function(attempt)
    return attempt.applied ~= nil
  end)
  if is_applied then
    return send(project, 'discard', task)
  end
  local prompt = ('Task %s has work that was never applied.'):format(task.id)
  vim.ui.select({ 'Keep it', 'Delete it for good' }, { prompt = prompt }, function(choice)
    if choice == 'Delete it for good' then
      send(project, 'discard', task)
    end
  end)
end

---@type {key: string, action: string}[]
M.keys = {
  { key = '<CR>', action = 'open' },
  { key = 'd', action = 'diff' },
  { key = 'r', action = 'review' },
  { key = 'a', action = 'apply' },
  { key = 'u', action = 'update' },
  { key = 'o', action = 'copy' },
  { key = 's', action = 'stop' },
  { key = 'c', action = 'resume' },
  { key = 'x', action = 'discard' },
}

M.names = vim.fn.sort(vim.tbl_keys(actions))

---Gives a buffer the keys of the actions.
---@param buf integer
---@param project belay.Project
---@param current_id fun(): string? Returns the id of the task that a key is about.
function M.bind(buf, project, current_id)
  for _, entry in ipairs(M.keys) do
    ui.map(buf, 'n', entry.key, 'task: ' .. entry.action, function()
      local task = project.tasks:find('id', current_id() or '')
      if task then
        actions[entry.action](project, task)
      end
    end)
  end
end

---Reports whether a line is an action with a task's id, as the server's advice has it, and so is no prompt.
---@param project belay.Project
---@param line string
---@return boolean
function M.is_action(project, line)
  local name, id = (line .. ' '):match('^(%l+)%s+(%x%x%x%x+)[.%d]*%s')
  return actions[name] ~= nil
    and (#id == 8 or vim.iter(project.tasks.all):any(function(task)
      return vim.startswith(task.id, id)
    end))
end

---Does what `ACTION ID [TEXT]` says. The start of an id will do.
---@param project belay.Project
---@param line string
function M.run(project, line)
  local name, id, text = line:match('^(%S+)%s+(%S+)%s*(.*)$')
  if not actions[name] then
    return ui.warn('use :Belay tasks ACTION ID; Tab completes both')
  end
  project:request('belay/tasks', {}, function(all) -- The server may only just have started.
    local found = {}
    for _, task in ipairs(all) do
      for _, named in ipairs(id:find('.', 1, true) and task.attempts or { task }) do
        local group, attempt = id:match('^([^.]*)(.*)$')
        table.insert(found, vim.startswith(named.id, group) and vim.endswith(named.id, attempt) and named or nil)
      end
    end
    if #found ~= 1 then
      return ui.warn((found[1] and 'several tasks begin with %s' or 'there is no task %s'):format(id))
    end
    actions[name](project, found[1], text)
  end)
end

return M
