-- What happens when any buffer is read, named, changed or written. This loads even in a Neovim that is too old.
local M = {}

---@param event {event: string, buf: integer}
function M.on_buffer(event)
  if vim.fn.has('nvim-0.11') == 0 then
    return
  end
  if event.event == 'BufReadPost' or event.event == 'BufWritePost' then
    require('belay.buffers').synced(event.buf)
  end
  require('belay.projects').notice(event.buf)
end

return M
