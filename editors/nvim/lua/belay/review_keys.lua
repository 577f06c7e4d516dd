-- The keys that a project's buffers have while something awaits review. Neovim gives them no meaning outside diff
-- mode, and one that the user or another plugin has mapped is left alone.
local M = {}

---@type {keys: string, command: string}[]
local KEYS = {
  { keys = 'dp', command = 'keep' },
  { keys = 'do', command = 'revert' },
  { keys = 'dc', command = 'comment' },
  { keys = ']c', command = 'next' },
  { keys = '[c', command = 'prev' },
  { keys = 'dP', command = 'keep all' },
}

---@param key {keys: string, command: string}
---@return boolean
local function is_ours(key)
  return vim.fn.maparg(key.keys, 'n', false, true).desc == 'Belay: ' .. key.command
end

---Gives a buffer the keys, or takes them away.
---@param buf integer
---@param wanted boolean
function M.set(buf, wanted)
  wanted = wanted and require('belay.config').get().review_keys
  if wanted == (vim.b[buf].belay_review_keys or false) then
    return
  end
  vim.b[buf].belay_review_keys = wanted
  vim.api.nvim_buf_call(buf, function()
    for _, key in ipairs(KEYS) do
      if wanted and vim.fn.maparg(key.keys, 'n') == '' then
        vim.keymap.set('n', key.keys, function()
          return vim.wo.diff and key.keys or ('<Cmd>Belay %s<CR>'):format(key.command)
        end, { buffer = buf, expr = true, desc = 'Belay: ' .. key.command })
      elseif not wanted and is_ours(key) then
        vim.keymap.del('n', key.keys, { buffer = buf })
      end
    end
  end)
end

---Says how to act on a hunk in the current buffer.
---@return string
function M.hint()
  return vim
    .iter(KEYS)
    :map(function(key)
      return is_ours(key) and ('%s: %s'):format(key.keys, key.command) or ':Belay ' .. key.command
    end)
    :join(' · ')
end

return M
