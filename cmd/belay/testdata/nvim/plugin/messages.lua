local e = require('editor')
local scenarios = {}

local function report_errors()
  e.lua([[
    vim.diagnostic.set(vim.api.nvim_create_namespace('linter'), 0, {
      { lnum = 1, col = 0, message = 'near fault' },
      { lnum = 190, col = 0, message = 'far fault' },
    })]])
end

function scenarios.location()
  e.ex('edit b.txt | edit a\\%{x}.txt')
  e.becomes('line("$")', 202)
  report_errors()
  e.ex('Belay')
  e.see('with a%{x}.txt:1 · 1 error · 2 open files')
  e.keys('<Esc><C-w>hjV<C-w>l')
  e.see('with a%{x}.txt:2-2 selected')
  e.keys('iwhat is this?<CR>')
  e.see('A line.')
  e.becomes('&winbar =~ "selected"', 0)
end

function scenarios.turned_off()
  e.lua('vim.g.belay = { navigation = false, review_keys = false }')
  e.ex('edit a.txt')
  e.ex('Belay location off')
  e.say('hello')
  e.see('without where you are', '▎ two')
  e.equal(e.eval('maparg("dp")'), '')
end

function scenarios.attach()
  vim.system({ 'git', 'add', '.' }):wait()
  vim.system({ 'git', '-c', 'user.name=A', '-c', 'user.email=a@example.com', 'commit', '-m', 'First' }):wait()
  vim.fn.writefile({ 'uncommitted' }, 'b.txt')
  local slow_server = { 'sh', '-c', 'until [ -e "$GATES/start" ]; do sleep 0.02; done; exec belay serve' }
  e.lua('vim.g.belay = { location = false, cmd = ... }', slow_server)
  e.ex('terminal echo printed | tr a-z A-Z; cat')
  e.see('PRINTED')
  e.ex('edit a\\%{x}.txt')
  e.ex('call setqflist([#{filename: "b.txt", lnum: 1, text: "listed"}])')
  e.becomes('len(getqflist())', 1)
  report_errors()
  e.ex('Belay')
  for i, name in ipairs({ 'a%{x}.txt', 'Diagnostics', 'Git diff', 'Terminal output', 'Quickfix list' }) do
    e.keys('<C-a>')
    e.see('Attach to the next message')
    e.keys(i .. '<CR>')
    e.lose('Attach to the next message')
    e.see('+ ' .. name)
  end
  e.lua('require("belay").attach("Test log", "three failed")')
  e.keys('/cost')
  e.becomes('getline(1)', '/cost')
  e.keys('<CR>')
  e.becomes('getline(1)', '')
  e.release('start') -- A command that was sent before the server could list them leaves the attachments too.
  e.see('> /cost', 'no session yet', '+ Test log')
  e.keys('look<CR>')
  e.see('Seen.')
  e.lose('+ Git diff')
  e.ex('bwipeout! term:')
end

function scenarios.resend()
  e.ex('Belay')
  e.keys('about apples<CR>')
  e.see('Apples.')
  e.keys('about pears<CR>')
  e.see('Pears.')
  e.idle()
  e.keys('half a thought<Esc><C-w>kggc')
  e.see('Sending rewinds to this message')
  e.keys('<C-w>plums<CR>')
  e.see('> about plums', 'overloaded', ':Belay retry')
  e.equal({ e.shows('Apples.'), e.shows('Pears.'), e.read('a.txt') }, { false, false, 'one\n' })
  e.keys('<Up><Up>')
  e.becomes('getline(1)', 'half a thought')
  e.keys('<Esc><C-w>kR')
  e.see('Plums.')
  e.idle()
  e.ex('Belay chat /rewind 4')
  e.lose('Plums.')
end

function scenarios.refold()
  e.ex('edit a.txt') -- This gives each message a caption, which a redraw leaves out.
  e.ex('Belay')
  e.keys('about apples<CR>')
  e.see('Apples.')
  e.idle()
  e.keys('about pears<CR>')
  e.see('Pears.')
  e.idle()
  e.keys('/retry<CR>')
  e.see('Plums.')
  e.idle()
  e.keys('<Esc><C-w>k')
  e.becomes([[foldclosed(search('^Apples', 'nw'))]], -1)
  e.equal(e.eval([[foldclosed(search('^● ', 'nw'))]]), 3)
end

function scenarios.plan()
  e.ex('Belay')
  e.keys('make a plan<CR>')
  e.see('Ctrl-Y: approve the plan')
  e.keys('<C-y>')
  e.see('Done.', 'acceptEdits')
  e.equal(e.read('a.txt'), 'two\n')
end

e.play(scenarios)
