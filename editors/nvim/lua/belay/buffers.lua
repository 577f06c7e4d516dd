-- What the server does to the user's buffers. None of it moves the focus.
local M = {}

---Returns the loaded buffer of a file, without making one.
---@param uri string
---@return integer?
function M.find(uri)
  local path = vim.uri_to_fname(uri)
  for _, buf in ipairs(vim.api.nvim_list_bufs()) do
    if vim.api.nvim_buf_is_loaded(buf) and vim.api.nvim_buf_get_name(buf) == path then
      return buf
    end
  end
end

---The buffers whose files a command has deleted. The server does not see them.
---@type table<integer, true>
local gone = {}

---@param buf integer
---@return string?
local function stamp(buf)
  local stat = vim.uv.fs_stat(vim.api.nvim_buf_get_name(buf))
  return stat and ('%d %d.%d'):format(stat.size, stat.mtime.sec, stat.mtime.nsec)
end

---Notes how a buffer's file stands, just after it was read or written.
---@param buf integer
function M.synced(buf)
  if vim.api.nvim_buf_is_loaded(buf) then
    vim.b[buf].belay_stamp = stamp(buf)
  end
end

---@param buf integer
---@param command string
local function quietly(buf, command)
  vim.api.nvim_buf_call(buf, function()
    pcall(vim.cmd --[[@as function]], 'silent ' .. command) -- the server sees what came of it
  end)
end

---Reads again the buffers whose files have come back, and returns them.
---@return integer[]
function M.revive()
  local revived = {}
  for buf in pairs(gone) do
    if not vim.api.nvim_buf_is_loaded(buf) or vim.bo[buf].modified then
      gone[buf] = nil
    elseif stamp(buf) then
      gone[buf] = nil
      quietly(buf, 'edit')
      table.insert(revived, buf)
    end
  end
  return revived
end

---Loads a file that nobody chose to open. Until the user goes there, it gets no swap file, which might bring
---a prompt, and no EditorConfig, which might change its encoding. The model may have written its modelines.
---@param uri string
---@return integer?
function M.load(uri)
  local buf = M.find(uri) or require('belay.ui').buffer_for(vim.uri_to_fname(uri))
  if not vim.api.nvim_buf_is_loaded(buf) then
    vim.bo[buf].modeline, vim.bo[buf].swapfile, vim.b[buf].editorconfig = false, false, false
    pcall(vim.fn.bufload, buf)
    vim.api.nvim_create_autocmd('BufEnter', {
      buffer = buf,
      once = true,
      callback = function()
        vim.b[buf].editorconfig = nil
        quietly(buf, 'setlocal swapfile<')
        if vim.g.editorconfig ~= false then
          require('editorconfig').config(buf)
        end
      end,
    })
  end
  return vim.api.nvim_buf_is_loaded(buf) and buf or nil
end

---@param buf integer
local function end_undo_step(buf)
  vim.api.nvim_buf_call(buf, function()
    vim.cmd('let &l:undolevels = &l:undolevels')
  end)
end

---Makes an edit as one undo step.
---@param change lsp.TextDocumentEdit
---@return lsp.ApplyWorkspaceEditResult
function M.apply(change)
  local buf = M.find(change.textDocument.uri)
  if not buf then
    return { applied = false, failureReason = 'the buffer was closed' }
  elseif not vim.bo[buf].modifiable then
    return { applied = false, failureReason = 'the buffer is not modifiable' }
  elseif vim.lsp.util.buf_versions[buf] > change.textDocument.version then
    return { applied = false, failureReason = 'the buffer has changed' }
  end
  local clean = not vim.bo[buf].modified
  end_undo_step(buf)
  local applied, failure = pcall(vim.lsp.util.apply_text_edits, change.edits, buf, 'utf-16')
  end_undo_step(buf)
  vim.b[buf].belay_sole_edit = clean and vim.b[buf].changedtick
  return { applied = applied, failureReason = not applied and tostring(failure) or nil }
end

---Reports whether a buffer's encoding can hold all of its text.
---@param buf integer
---@return boolean
local function encodable(buf)
  local encoding = vim.bo[buf].fileencoding
  if encoding == '' or encoding:match('^u[tc]') then
    return true
  end
  local text = table.concat(vim.api.nvim_buf_get_lines(buf, 0, -1, false), '\n')
  return vim.iconv(vim.iconv(text, 'utf-8', encoding) or '', encoding, 'utf-8') == text
end

---Saves a buffer as it is: no formatter runs, and no final newline is added. It never writes over a change
---that another program has made.
---@param uri string
---@param version integer
---@param clean boolean The server has just seen that the file reads as the buffer did before the edit.
function M.save(uri, version, clean)
  local buf = M.find(uri)
  if not buf or vim.lsp.util.buf_versions[buf] ~= version or vim.bo[buf].readonly or not encodable(buf) then
    return
  end
  local b = vim.b[buf]
  if clean and b.belay_sole_edit ~= b.changedtick or not clean and b.belay_stamp and b.belay_stamp ~= stamp(buf) then
    return
  end
  local fixeol = vim.bo[buf].fixendofline
  vim.bo[buf].fixendofline = false
  quietly(buf, ('noautocmd lockmarks write%s ++p'):format(clean and '!' or '')) -- a new time alone is no reason to ask
  vim.bo[buf].fixendofline = fixeol
  M.synced(buf)
end

---Saves a buffer if the user has Neovim save before it runs commands.
---@param uri string
function M.autosave(uri)
  local buf = M.find(uri)
  if buf and (vim.o.autowrite or vim.o.autowriteall) then
    M.save(uri, vim.lsp.util.buf_versions[buf], false)
  end
end

---Reads a file again, unless the user has changed its buffer.
---@param uri string
---@param client vim.lsp.Client?
function M.reload(uri, client)
  local buf = M.find(uri)
  if not buf or vim.bo[buf].modified then
    return
  end
  if vim.uv.fs_stat(vim.api.nvim_buf_get_name(buf)) then
    local autoread = vim.bo[buf].autoread
    vim.bo[buf].autoread = true
    pcall(vim.cmd --[[@as function]], 'silent checktime ' .. buf)
    vim.bo[buf].autoread = autoread
    M.synced(buf)
  elseif #vim.fn.win_findbuf(buf) == 0 then
    vim.api.nvim_buf_delete(buf, {})
  elseif client then -- the server hears of it again when the file is back, or the buffer is changed
    gone[buf] = true
    vim.lsp.buf_detach_client(buf, client.id)
  end
end

return M
