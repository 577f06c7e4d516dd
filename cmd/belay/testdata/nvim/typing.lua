local user = require('user')

-- The keys come after the server has sent its edit, and before Neovim takes it.
local apply, versions = vim.lsp.handlers['workspace/applyEdit'], {}
vim.lsp.handlers['workspace/applyEdit'] = function(err, params, ctx)
  table.insert(versions, params.edit.documentChanges[1].textDocument.version)
  if #versions == 1 then
    user.equal('the version at first', vim.lsp.util.buf_versions[vim.api.nvim_get_current_buf()], 0)
    user.keys('ggOtyped<Esc>')
  end
  return apply(err, params, ctx)
end

user.run(function()
  user.open('a.txt')
  user.chat('go')
  user.equal('the buffer', user.text(), 'typed\none\n\ntwo\nadded')
  assert(#versions > 1, 'the stale edit was not sent again')
end)
