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

---@param uri string
---@return integer?
function M.load(uri)
  local buf = M.find(uri) or vim.uri_to_bufnr(uri)
  if not vim.api.nvim_buf_is_loaded(buf) then
    vim.bo[buf].modeline = false -- nobody chose to open it, and the model may have written it
    -- Another Neovim's swap file would bring a prompt, so the buffer has none until the user types in it.
    vim.bo[buf].swapfile = false
    pcall(vim.fn.bufload, buf)
    vim.api.nvim_create_autocmd('InsertEnter', { buffer = buf, once = true, command = 'setlocal swapfile<' })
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

---Saves a buffer as it is: no formatter runs, and no final newline is added.
---@param uri string
---@param version integer
function M.save(uri, version)
  local buf = M.find(uri)
  if not buf or vim.lsp.util.buf_versions[buf] ~= version then
    return
  end
  -- If the edit is all that is unsaved, the server has just compared the file's text, so a new time on it is no
  -- reason for Neovim to ask.
  local force = vim.b[buf].belay_sole_edit == vim.b[buf].changedtick and not vim.bo[buf].readonly
  local command = ('silent noautocmd lockmarks write%s ++p'):format(force and '!' or '')
  local fixeol = vim.bo[buf].fixendofline
  vim.bo[buf].fixendofline = false
  vim.api.nvim_buf_call(buf, function()
    pcall(vim.cmd --[[@as function]], command) -- the server sees if it failed
  end)
  vim.bo[buf].fixendofline = fixeol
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
  elseif #vim.fn.win_findbuf(buf) == 0 then
    vim.api.nvim_buf_delete(buf, {})
  elseif client then -- the file has gone; the server hears of the buffer again if it is changed
    vim.lsp.buf_detach_client(buf, client.id)
  end
end

return M
