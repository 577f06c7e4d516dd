local e = require('editor')
local scenarios = {}

function scenarios.typing()
  e.ex('edit notes.txt')
  e.ex('Belay chat edit')
  e.keys('i')
  e.see('-one', '+two', '[y] Allow')
  e.keys('yes<CR>any 1<Esc>yy')
  e.becomes('getline(1, "$")', { 'yes', 'any 1' })

  for _ = 1, 4 do
    e.keys('<C-w>w')
    e.equal(e.eval('&filetype') == 'belay-ask', false)
  end

  -- Enter leads from the prompt to the ask, but keys that follow with no pause do nothing.
  e.lua('_G.hrtime = vim.uv.hrtime; vim.uv.hrtime = function() return 0 end')
  e.ex('Belay')
  e.keys('<CR>yyyy')
  e.becomes('&filetype', 'belay-ask')
  e.lua('vim.uv.hrtime = _G.hrtime')
  e.keys('q')
  e.lose('[y] Allow')
  e.see('Belay asks')
  e.equal(e.read('a.txt'), 'one\n')

  e.answer('Belay asks', 'tnot that<CR>')
  e.answer('+three', 'y')
  e.see('Done.')
  e.equal(e.read('a.txt'), 'three\n')
end

function scenarios.long()
  e.ex('Belay chat write')
  e.answer('+first', 'y')
  e.see('there was more to see')
  e.equal(vim.uv.fs_stat('long.txt'), nil)
  e.keys('G')
  e.see('+last')
  e.keys('y')
  e.see('Done.')
  assert(vim.uv.fs_stat('long.txt'), 'the file was not written')
end

function scenarios.withdrawn()
  e.ex('Belay chat edit')
  e.answer('[y] Allow', '<C-c>')
  e.see('Cancelled.')
  e.lose('[y] Allow')
  e.equal(e.read('a.txt'), 'one\n')
end

function scenarios.questions()
  e.ex('Belay chat ask')
  e.answer('[2] Blue', '2')
  e.answer('Which name?', 'tZebedee<CR>')
  e.see('Done.')
end

function scenarios.plan()
  e.lua('vim.g.belay = { settings = { ["approve-plan"] = true } }')
  e.ex('Belay chat edit')
  e.see('First step')
  e.equal(e.read('a.txt'), 'one\n')
  e.answer('Approve the plan', 'y')
  e.see('Done.')
  e.equal(e.read('a.txt'), 'two\n')
end

function scenarios.note()
  e.ex('Belay chat learn')
  e.answer('Keep this project note', 'y')
  e.wait('the note', function()
    return vim.system({ 'belay', 'memory', 'list', '--json' }):wait().stdout:find('"pending": ?false') ~= nil
  end)
end

function scenarios.unsaved()
  e.ex('edit a.txt')
  e.keys('omine<Esc>')
  e.ex('Belay chat edit')
  e.answer('Save before the command runs', 'n')
  e.see('Refused.')
  e.equal(e.read('a.txt'), 'one\n')
  e.ex('Belay chat again')
  e.answer('Save before the command runs', 'y')
  e.see('Done.')
  e.equal(e.read('a.txt'), 'three\nmine\n')
end

function scenarios.small_screen()
  e.resize(80, 24)
  e.ex('Belay')
  e.keys('edit<CR>')
  e.see('[y] Allow', '[n] Deny', '[t] Deny with a note', '+FIVE')
  e.answer('+FIVE', 'y')
  e.see('+first', 'lines more', '[y] Allow', '[n] Deny', '[t] Deny with a note')
  e.answer('+first', 'n')
  e.see('Done.')
  assert(e.read('a.txt'):find('FIVE'), 'one key did not allow the edit')
end

function scenarios.tabs()
  e.ex('Belay chat edit')
  e.see('[y] Allow')
  e.ex('tabnew')
  e.lose('> edit')
  e.see('+two', '[y] Allow')
  e.answer('+two', 'y')
  e.see('Belay: Done.')
  e.equal(e.eval('tabpagenr()'), 2)
end

function scenarios.projects()
  vim.system({ 'git', 'init', '-q', 'other' }):wait()
  e.ex('edit other/b.txt')
  e.ex('Belay chat edit')
  e.see('+BEE')
  e.ex('tabedit a.txt')
  e.ex('Belay chat edit')
  e.see('Belay asks', 'In the project other')
  e.answer('+BEE', 'y')
  e.see('Belay: Done.')
  e.answer('+two', 'n')
  e.see('Left alone.')
  e.equal({ e.read('other/b.txt'), e.read('a.txt') }, { 'BEE\n', 'one\n' })
end

e.play(scenarios)
