vim.lsp.config('belay', { cmd = { 'belay', 'serve' }, root_markers = { '.git' } })
vim.lsp.enable('belay')
