-- A file from :mksession brings back the names of Belay's buffers, and nothing that made them work.
local M = {}

---Prepares for a session file to name a buffer: a live chat gives up its names, and the naming is silent, as two
---such messages would bring the hit-enter prompt. The session file puts 'shortmess' back at its end.
local function prepare()
  vim.opt.shortmess:append('F')
  for _, buf in ipairs(vim.api.nvim_list_bufs()) do
    local name = vim.api.nvim_buf_get_name(buf)
    if vim.b[buf].belay_root and vim.bo[buf].buftype == 'nofile' and name ~= '' then
      vim.b[buf].belay_name = name
      vim.api.nvim_buf_set_name(buf, '')
    end
  end
end

---Removes those empty buffers, and opens the real chat in each tab that had one.
local function reopen_chats()
  local reopen = {} ---@type table<integer, string>
  for _, buf in ipairs(vim.api.nvim_list_bufs()) do
    local root, part = vim.api.nvim_buf_get_name(buf):match('^belay://(.*)/([^/]*)$')
    if root and not vim.b[buf].belay_root then
      for _, win in ipairs(part == 'chat' and vim.fn.win_findbuf(buf) or {}) do
        reopen[vim.api.nvim_win_get_tabpage(win)] = root
      end
      vim.api.nvim_buf_delete(buf, { force = true })
    end
  end
  for _, buf in ipairs(vim.api.nvim_list_bufs()) do
    if vim.b[buf].belay_name then
      vim.api.nvim_buf_set_name(buf, vim.b[buf].belay_name)
      vim.b[buf].belay_name = nil
    end
  end
  for tab, root in pairs(reopen) do
    if vim.api.nvim_tabpage_is_valid(tab) and vim.fn.isdirectory(root) == 1 then
      vim.api.nvim_win_call(vim.api.nvim_tabpage_get_win(tab), function()
        require('belay.projects').get(root).chat:show()
      end)
    end
  end
end

---Runs each time that a session file is about to name a buffer.
function M.begin()
  prepare()
  vim.schedule(reopen_chats)
end

return M
