-- Writes, completes and follows the files in a message: @path, @path:3-9, or @"a path":3-9. The server reads them.
local ui = require('belay.ui')

local M = {}

---@param root string
---@param path string
---@param first? integer
---@param last? integer
---@return string
function M.write(root, path, first, last)
  path = vim.fs.relpath(root, path) or path
  return '@' .. (path:find('%s') and '"' .. path .. '"' or path) .. (first and (':%d-%d'):format(first, last) or '')
end

---Opens the file that is named under the cursor, at the line that follows its name.
---@param root string
function M.follow(root)
  local found, word = pcall(vim.fn.expand, '<cfile>') -- It fails on a blank line.
  local name = tostring(found and word or ''):gsub('^@', ''):gsub('[.,]+$', '')
  local line = found and vim.fn.expand('<cWORD>'):match(vim.pesc(name) .. '[:(#]L?(%d+)')
  for _, candidate in ipairs({ name, (name:gsub('^[ab]/', '')) }) do -- A diff puts a/ or b/ before a name.
    local path = vim.fn.isabsolutepath(candidate) == 1 and candidate or vim.fs.joinpath(root, candidate)
    if vim.fn.filereadable(path) == 1 then
      ui.visit(ui.buffer_for(path))
      vim.fn.cursor(tonumber(line) or 0, line and 1 or 0)
      return
    end
  end
  ui.warn('there is no file under the cursor')
end

---Lists a project's files, for completion.
---@param root string
---@return string[]
function M.files(root)
  if vim.fn.executable('git') == 1 then
    local git = vim
      .system({ 'git', '-c', 'core.fsmonitor=false', 'ls-files', '-zco', '--exclude-standard' }, { cwd = root })
      :wait(2000)
    if git.code == 0 then
      return vim.split(git.stdout, '\0', { plain = true, trimempty = true })
    end
  end
  local function wanted(dir)
    return not dir:match('^%.') and not dir:match('node_modules$')
  end
  local files = {}
  for name, kind in vim.fs.dir(root, { depth = 8, skip = wanted }) do
    table.insert(files, kind == 'file' and name or nil)
    if #files >= 20000 then
      break
    end
  end
  return files
end

return M
