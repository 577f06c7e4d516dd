-- The public API. See `:help belay-api`. Each function acts on the project of the current buffer.
local M = {}

---@class belay.State
---@field root string The project's folder.
---@field session? string The id of the session on screen.
---@field activity 'idle'|'working'|'asking'
---@field mode? string
---@field model? string
---@field sandbox? string
---@field context? integer The tokens that the last model call took.
---@field window? integer The tokens that the model can take.
---@field cost? number What the session has cost, in US dollars.
---@field hunks integer How many hunks await review.
---@field active_tasks integer How many tasks run or wait.
---@field ended_tasks integer How many have ended, and are not applied.

---Returns the current project if Belay is in use there. It loads and starts nothing.
---@return belay.Project?
local function running()
  local projects = package.loaded['belay.projects']
  return projects and projects.running()
end

---Sets options. It is not required: see `:help belay-options`.
---@param options belay.Options?
function M.setup(options)
  vim.g.belay = options or {}
end

---Returns the mode, model, sandbox, context and cost of the current project, for a statusline.
---@return string
function M.statusline()
  local project = running()
  return project and require('belay.status').line(project) or ''
end

---Returns how the current project stands, or nil if Belay is not in use there.
---@return belay.State?
function M.status()
  local project = running()
  return project and require('belay.status').state(project)
end

---Sends a message or a chat command, and leaves the chat open or closed as it is.
---@param text string
function M.send(text)
  vim.validate('text', text, 'string')
  require('belay.projects').current().draft:send(text)
end

---Attaches a text to the next message.
---@param label string
---@param text string
function M.attach(label, text)
  vim.validate('label', label, 'string')
  vim.validate('text', text, 'string')
  local attachment = require('belay.attachments').text(label ~= '' and label or 'Text', text)
  if attachment then
    require('belay.projects').current().draft:attach(attachment)
  end
end

---Returns the hunks that await review, by file and line.
---@return {path: string, line: integer, lines: integer, status: string, old: string, new: string}[]
function M.hunks()
  local project = running()
  return vim.tbl_map(function(hunk)
    local line = require('belay.marks').span(hunk)
    return {
      path = hunk.path,
      line = line,
      lines = hunk.lines,
      status = hunk.status,
      old = hunk.oldText,
      new = hunk.newText,
    }
  end, project and project.review.hunks or {})
end

---Returns the project's tasks, the oldest first.
---@return belay.Task[]
function M.tasks()
  local project = running()
  return project and vim.deepcopy(project.tasks.all) or {}
end

---Does what `:Belay {subcommand} {argument}` does. The argument is never read as part of a command line.
---@param subcommand string
---@param argument? string
function M.run(subcommand, argument)
  vim.validate('subcommand', subcommand, require('belay.commands').exists, 'a subcommand of :Belay')
  vim.validate('argument', argument, 'string', true)
  require('belay.commands').call(subcommand, argument)
end

return M
