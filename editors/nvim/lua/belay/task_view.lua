-- The buffers that show one task: how it stands, or its diff.
local ui = require('belay.ui')

local M = {}

---@class belay.TaskView
---@field project belay.Project
---@field task belay.Task As it stood when the text was asked for.
---@field kind 'show'|'diff'

---@type table<integer, belay.TaskView>
local views = {}

---@param view belay.TaskView
---@param on_text fun(lines: string[])
local function fetch(view, on_text)
  view.project:request('belay/task', { action = view.kind, id = view.task.id }, function(outcome)
    on_text(ui.lines(outcome.text))
  end)
end

---Shows a task in a window that is meant for files.
---@param project belay.Project
---@param task belay.Task
---@param kind 'show'|'diff'
function M.open(project, task, kind)
  local view = { project = project, task = task, kind = kind }
  fetch(view, function(lines)
    M.close(project, task.id) -- Its other view, so that q leads back to the user's file.
    local buf = ui.scratch(('belay://%s/task-%s%s'):format(project.root, task.id, kind == 'diff' and '.diff' or ''))
    views[buf], vim.bo[buf].bufhidden, vim.bo[buf].undolevels = view, 'wipe', -1
    vim.b[buf].belay_root, vim.b[buf].belay_task = project.root, task.id
    ui.write(buf, 0, lines)
    require('belay.task_actions').bind(buf, project, function()
      return task.id
    end)
    ui.map(buf, 'n', 'q', 'close the view', function()
      M.close(project, task.id)
    end)
    ui.leave_chat()
    local modifier = vim.b.belay_task and 'keepalt ' or ''
    vim.cmd(('%shide buffer %d'):format(modifier, buf))
    vim.bo[buf].filetype = kind == 'diff' and 'diff' or 'belay-task'
    for name, value in pairs(ui.plain) do
      vim.wo[0][0][name] = value -- The window's next buffer gets the user's options back.
    end
    ui.hint(
      'q: close · a: apply · r: review · ' .. (kind == 'diff' and 'Enter: open' or 'd: diff') .. ' · x: discard'
    )
  end)
end

---Closes a task's views. Their windows show what they showed before.
---@param project belay.Project
---@param id string
function M.close(project, id)
  for buf, view in pairs(views) do
    if view.project == project and view.task.id == id then
      views[buf] = nil
      ui.retire(buf)
    end
  end
end

---Brings a project's views up to date with its tasks.
---@param project belay.Project
function M.refresh(project)
  for buf, view in pairs(views) do
    local task = project.tasks:find('id', view.task.id)
    if not ui.loaded(buf) then
      views[buf] = nil
    elseif view.project == project and not task then
      M.close(project, view.task.id)
    elseif view.project == project and task and not vim.deep_equal(task, view.task) then
      view.task = task
      fetch(view, function(lines)
        if ui.loaded(buf) then
          ui.write(buf, 0, lines)
        end
      end)
    end
  end
end

return M
