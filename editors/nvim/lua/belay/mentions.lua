-- Files in a message: @path, @path:3-9, or @"a path":3-9.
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

---@param root string
---@param name string
---@return string?
local function file(root, name)
  -- The first guess is the name as it stands, the second without the sentence's punctuation.
  for _, guess in ipairs({ name, (name:gsub('[.,;:!?)]+$', '')) }) do
    local path = vim.fs.normalize(guess, { expand_env = false })
    path = vim.fn.isabsolutepath(path) == 1 and path or vim.fs.joinpath(root, path)
    if vim.fn.filereadable(path) == 1 or require('belay.buffers').find(vim.uri_from_fname(path)) then
      return path
    end
  end
end

---Returns the files that a message mentions, as the context of `belay/chat`.
---@param root string
---@param text string
---@return {uri: string, range?: lsp.Range}[]
function M.context(root, text)
  local context = {}
  for at in (' ' .. text):gmatch('[%s(]()@') do
    local rest = text:sub(at --[[@as integer]])
    local name, lines = rest:match('^"([^"]+)"(%S*)')
    if not name then
      name, lines = rest:match('^(%S-)(:%d%S*)')
    end
    local path = file(root, name or rest:match('^%S*'))
    local first, last = (lines or ''):match('^:(%d+)%-?(%d*)')
    if path then
      table.insert(context, {
        uri = vim.uri_from_fname(path),
        range = first and {
          start = { line = math.max(0, tonumber(first) - 1), character = 0 },
          ['end'] = { line = tonumber(last) or tonumber(first), character = 0 },
        },
      })
    end
  end
  return context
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
