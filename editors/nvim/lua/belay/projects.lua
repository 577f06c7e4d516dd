-- Finds the project of a buffer. Each project has one server.
local M = {}

---@type table<string, belay.Project>
local all = {}

---@param buf integer
---@return boolean
function M.is_file(buf)
  return vim.api.nvim_buf_is_loaded(buf)
    and vim.bo[buf].buftype == ''
    and vim.api.nvim_buf_get_name(buf) ~= ''
    and vim.startswith(vim.uri_from_bufnr(buf), 'file:')
end

---@param path string
---@return string?
local function worktree(path)
  local root = vim.fs.root(path, '.git')
  for _, project in pairs(all) do
    if root and project.tasks:find('folder', root) then -- A task's copy is no project of its own.
      return project.root
    end
  end
  return root ~= vim.uv.os_homedir() and root ~= '/' and root or nil
end

---Returns the git worktree around a buffer, or else the project of the current folder.
---@param buf integer
---@return string
local function root_of(buf)
  local cwd = vim.fn.getcwd()
  return vim.b[buf].belay_root or M.is_file(buf) and worktree(vim.api.nvim_buf_get_name(buf)) or worktree(cwd) or cwd
end

---@param root string
---@return belay.Project
function M.get(root)
  all[root] = all[root] or require('belay.project').new(root)
  return all[root]
end

---@return belay.Project
function M.current()
  return M.get(root_of(vim.api.nvim_get_current_buf()))
end

---Reports whether Belay is in use in more than one project.
---@return boolean
function M.several()
  return vim.tbl_count(all) > 1
end

---Returns the current project if it is in use. It is quick enough for a statusline.
---@return belay.Project?
function M.running()
  local path = vim.b.belay_root or M.is_file(0) and vim.api.nvim_buf_get_name(0) or vim.fn.getcwd()
  local best
  for root, project in pairs(all) do
    if project:holds(path) and (not best or #root > #best.root) then
      best = project
    end
  end
  return best
end

---Shows a buffer to the servers whose projects hold it.
---@param buf integer
function M.notice(buf)
  if not M.is_file(buf) then
    return
  end
  local path, config = vim.api.nvim_buf_get_name(buf), require('belay.config').get()
  local root = config.autostart and worktree(path)
  if root and not all[root] and vim.fn.executable(config.cmd[1]) == 1 then
    M.get(root).connection:start()
  end
  for _, project in pairs(all) do
    project:attach(buf)
  end
end

return M
