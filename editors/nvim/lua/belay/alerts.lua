-- Tells the user, and their own autocommands, that Belay has finished or is waiting.
local ui = require('belay.ui')

local M = {}

local focused = true

vim.api.nvim_create_autocmd({ 'FocusGained', 'FocusLost' }, {
  group = vim.api.nvim_create_augroup('belay.alerts', {}),
  callback = function(event)
    focused = event.event == 'FocusGained'
  end,
})

---Fires a User event. That happens a moment later, so that no autocommand can break the plugin's own work.
---@param name string
---@param data table
function M.emit(name, data)
  vim.schedule(function()
    vim.api.nvim_exec_autocmds('User', { pattern = name, data = data, modeline = false })
  end)
end

---Rings the terminal's bell if the user is in another program.
function M.ring()
  if focused or not require('belay.config').get().bell then
    return
  end
  if vim.fn.has('nvim-0.12') == 1 then
    vim.api['nvim_ui_send']('\a')
  else
    vim.api.nvim_chan_send(vim.v.stderr, '\a')
  end
end

---@param ask belay.Ask
function M.asked(ask)
  M.ring()
  M.emit('BelayAsk', { root = ask.project.root, session = ask.sessionId, title = ask.title })
end

---Follows up on the end of a turn or a chat command, in any session.
---@param project belay.Project
---@param done belay.Event
function M.done(project, done)
  local text = done.stopReason == 'cancelled' and 'cancelled' or vim.trim(done.text) == '' and 'done' or done.text
  local level = done.stopReason == 'error' and vim.log.levels.WARN or nil
  if done.sessionId ~= project.session then
    if not done.command then
      ui.announce('another session has ended its turn: see :Belay sessions', level)
    end
  elseif not project.chat:visible() then
    ui.announce(text, level)
  end
  if not done.command then
    M.ring()
    M.emit('BelayDone', {
      root = project.root,
      session = done.sessionId,
      reason = done.stopReason,
      text = done.text,
      changed = done.changed or {},
    })
  end
end

return M
