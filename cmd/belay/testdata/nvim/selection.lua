local user = require('user')

user.run(function()
  user.open('a.txt')
  user.keys('ggO# unsaved 🧗<Esc>')
  local before = user.text()

  user.choose('edit the selection')
  user.command('G0f"vf"gra<Esc>')
  user.equal('the buffer', user.text(), '# unsaved 🧗\nfirst = "😀 old"\n𝒳 = "😁 new 🎉" # 😀 old')

  user.keys('u')
  user.equal('after u', user.text(), before)
  user.keys('<C-r>')
  vim.cmd.write('result')
end)
