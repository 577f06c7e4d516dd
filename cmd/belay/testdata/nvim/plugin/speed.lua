-- Each scenario prints times in milliseconds.
local e = require('editor')
local scenarios = {}

-- From sending a key until it is in the buffer, and Neovim is free again.
function scenarios.typing()
  e.ex('edit a.txt')
  e.ex('Belay chat write')
  e.keys('i')
  e.see('Line ')
  local count = 0
  while not e.shows('The end.') do
    local began = vim.uv.hrtime()
    count = count + 1
    e.keys('x<CR>')
    repeat -- The pauses of e.becomes() would count as Neovim's time.
      local lines = e.eval('line("$")')
    until lines == count + 1
    print((vim.uv.hrtime() - began) / 1e6)
    vim.wait(15)
  end
end

e.play(scenarios)
