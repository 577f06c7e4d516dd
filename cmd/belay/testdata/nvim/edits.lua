local user = require('user')

-- Has each file edited, and writes what its buffer holds after that and after undo.
user.run(function()
  for _, name in ipairs(arg) do
    user.open(name)
    user.chat('go')
    vim.cmd('silent write ' .. name .. '.edited')
    user.chat('/undo')
    vim.cmd('silent write ' .. name .. '.undone')
  end
end)
