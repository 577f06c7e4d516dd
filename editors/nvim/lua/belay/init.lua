local M = {}

---Sets options. It is not required: see `:help belay-options`.
---@param options belay.Options?
function M.setup(options)
  vim.g.belay = options or {}
end

---Returns the mode, model, sandbox, context and cost of the current project, for a statusline.
---@return string
function M.statusline()
  local projects = package.loaded['belay.projects']
  local project = projects and projects.running()
  return project and require('belay.status').line(project) or ''
end

return M
