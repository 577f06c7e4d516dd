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

vim.api.nvim_command([[
nnoremap <Plug>(belay-toggle) <Cmd>Belay toggle<CR>
nnoremap <Plug>(belay-answer) <Cmd>Belay answer<CR>
nnoremap <Plug>(belay-cancel) <Cmd>Belay cancel<CR>
nnoremap <Plug>(belay-next) <Cmd>Belay next<CR>
nnoremap <Plug>(belay-prev) <Cmd>Belay prev<CR>
nnoremap <Plug>(belay-keep) <Cmd>Belay keep<CR>
nnoremap <Plug>(belay-keep-all) <Cmd>Belay keep all<CR>
nnoremap <Plug>(belay-revert) <Cmd>Belay revert<CR>
nnoremap <Plug>(belay-comment) <Cmd>Belay comment<CR>
nnoremap <Plug>(belay-attach) <Cmd>Belay attach<CR>
nnoremap <Plug>(belay-resend) <Cmd>Belay resend<CR>
nnoremap <Plug>(belay-retry) <Cmd>Belay retry<CR>
nnoremap <Plug>(belay-approve) <Cmd>Belay approve<CR>
nnoremap <Plug>(belay-models) <Cmd>Belay models<CR>
nnoremap <Plug>(belay-tasks) <Cmd>Belay tasks<CR>
nnoremap <Plug>(belay-chat) <Cmd>Belay chat<CR>
nnoremap <Plug>(belay-edit) <Cmd>Belay edit<CR>
nnoremap <Plug>(belay-task) <Cmd>Belay task<CR>
xnoremap <silent> <Plug>(belay-chat) :Belay chat<CR>
xnoremap <silent> <Plug>(belay-edit) :Belay edit<CR>
xnoremap <silent> <Plug>(belay-task) :Belay task<CR>
]])

-- Code actions need the server before any :Belay.
local events = { 'BufReadPost', 'BufNewFile', 'BufFilePre', 'BufFilePost', 'BufWritePost', 'BufModifiedSet' }
vim.api.nvim_create_autocmd(events, {
  group = vim.api.nvim_create_augroup('belay', {}),
  callback = function(event)
    if event.event ~= 'BufFilePre' then
      vim.schedule(function()
        require('belay.autocmds').on_buffer(event)
      end)
    elseif vim.g.SessionLoad then
      require('belay.restore').begin()
    end
  end,
})
