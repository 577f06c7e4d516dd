-- Remembers which of a project's sessions have changes to review, so that their marks outlast Neovim.
local M = {}

---@param root string
---@return string
local function file_for(root)
  return vim.fs.joinpath(vim.fn.stdpath('state'), 'belay', vim.fn.sha256(root):sub(1, 16))
end

---@param root string
---@return string[] sessions
function M.load(root)
  local file = file_for(root)
  local wanted = require('belay.config').get().restore_marks and vim.fn.filereadable(file) == 1
  return wanted and vim.fn.readfile(file) or {}
end

---A failure costs only the marks after a restart, so it is not reported.
---@param root string
---@param sessions string[]
function M.save(root, sessions)
  local file = file_for(root)
  if not sessions[1] then
    os.remove(file)
  elseif pcall(vim.fn.mkdir, vim.fs.dirname(file), 'p') then
    pcall(vim.fn.writefile, sessions, file, 'S')
  end
end

return M
