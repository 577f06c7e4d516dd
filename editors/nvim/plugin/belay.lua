-- This file runs at start-up, so it only names things: all else loads on first use.
if vim.g.loaded_belay then
  return
end
vim.g.loaded_belay = true

vim.api.nvim_create_user_command('Belay', function(args)
  require('belay.commands').run(args)
end, {
  desc = 'Talk to the Belay coding agent',
  nargs = '*',
  range = true,
  complete = function(lead, line)
    return require('belay.commands').complete(lead, line)
  end,
})

for _, name in ipairs({
  'toggle',
  'answer',
  'cancel',
  'next',
  'prev',
  'keep',
  'revert',
  'comment',
  'attach',
  'resend',
  'retry',
  'approve',
  'models',
  'tasks',
}) do
  vim.api.nvim_set_keymap('n', '<Plug>(belay-' .. name .. ')', '<Cmd>Belay ' .. name .. '<CR>', { noremap = true })
end
vim.api.nvim_set_keymap('n', '<Plug>(belay-keep-all)', '<Cmd>Belay keep all<CR>', { noremap = true })
for _, name in ipairs({ 'chat', 'edit', 'task' }) do
  vim.api.nvim_set_keymap('n', '<Plug>(belay-' .. name .. ')', '<Cmd>Belay ' .. name .. '<CR>', { noremap = true })
  vim.api.nvim_set_keymap(
    'x',
    '<Plug>(belay-' .. name .. ')',
    ':Belay ' .. name .. '<CR>',
    { noremap = true, silent = true }
  )
end

local group = vim.api.nvim_create_augroup('belay', {})

vim.api.nvim_create_autocmd('BufFilePre', {
  group = group,
  callback = function()
    if vim.g.SessionLoad then
      require('belay.restore').prepare()
      vim.schedule(require('belay.restore').chats)
    end
  end,
})

-- Code actions need the server before any :Belay.
vim.api.nvim_create_autocmd({ 'BufReadPost', 'BufNewFile', 'BufFilePost', 'BufWritePost', 'BufModifiedSet' }, {
  group = group,
  callback = function(event)
    vim.schedule(function()
      if vim.fn.has('nvim-0.11') == 1 then
        if event.event == 'BufReadPost' or event.event == 'BufWritePost' then
          require('belay.buffers').synced(event.buf)
        end
        require('belay.projects').notice(event.buf)
      end
    end)
  end,
})
