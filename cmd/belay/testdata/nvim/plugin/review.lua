local e = require('editor')
local scenarios = {}

local function hunks(count)
  e.becomes([[luaeval('#require("belay").hunks()')]], count)
end

--- Presses keys, and waits for the cursor to be in a place.
local function go(keys, name, line)
  e.keys(keys)
  e.becomes('[expand("%:t"), line(".")]', { name, line })
end

local function format_on_save()
  e.ex([[autocmd BufWritePre *.txt silent keeppatterns %s/ *= */ = /e]])
end

--- A change across several files is asked for, steered, reviewed and partly reverted, while the user types too.
local function job(saves)
  local is = saves and ' = ' or '='
  e.resize(80, 24)
  if saves then
    e.ex('set autowriteall')
    format_on_save()
  end
  e.ex('edit a.txt')
  e.keys('Gotyped before<Esc>:Belay<CR>raise them<CR>')
  e.see('let me ponder')
  e.keys('and c too<CR>/cost<CR>') -- Its answer shows that the server has the message before it.
  e.see('tokens')
  e.release('steered')
  if not saves then
    e.answer('Save before the command runs', 'y')
  end
  e.see('All raised.')
  hunks(4)

  e.keys('<C-\\><C-n><C-w>hGotyped after<Esc>:write<CR>gg')
  go(']c', 'a.txt', 2)
  e.see('first=1', 'Hunk 1 of 4 · dp: keep')
  e.keys('dp')
  hunks(3)
  go(']c', 'a.txt', 6)
  e.keys('do')
  hunks(2)
  go(']c', 'b.txt', 1)
  e.see('bee=1')
  e.keys('dcgo higher<CR>')
  e.see('Higher.')
  e.idle()
  hunks(2)
  e.keys('dp')
  hunks(1)
  e.ex('Belay revert all')
  hunks(0)
  e.idle()
  e.ex('silent wall')
  e.ex('echo "all" "saved"')
  e.see('all saved')
  e.equal(e.read('a.txt'), ('top\nfirst%s2\n-\n-\n-\nlast=1\n-\n-\ntyped before\ntyped after\n'):format(is))
  e.equal({ e.read('b.txt'), e.read('c.txt') }, { 'bee=3\n', 'sea=1\n' })
  e.equal(e.eval('maparg("dp")'), '')
end

function scenarios.job()
  job(false)
end

function scenarios.job_with_saving()
  job(true)
end

function scenarios.marks()
  e.ex('nnoremap dc <Cmd>let g:own = 1<CR>')
  e.ex('edit a.txt')
  e.say('first')
  hunks(2)
  e.keys('u')
  hunks(1)
  e.keys('<C-r>dc')
  hunks(2)
  e.equal(e.eval('g:own'), 1)

  -- A second turn on the same line leaves one hunk, from the text before both.
  e.say('second')
  e.becomes([[luaeval('require("belay").hunks()[2].new')]], 'third\n')
  e.equal(e.lua('return vim.tbl_map(function(h) return h.old end, require("belay").hunks())'), { 'one\n', 'two\n' })

  e.ex('Belay new')
  e.see('Began session')
  e.restart('a.txt')
  hunks(2)
  e.keys('dp')
  hunks(1)
  e.ex('Belay revert all')
  hunks(0)
  e.equal(e.read('a.txt'), 'ONE\n-\n-\ntwo\n')
  e.ex('Belay redo')
  hunks(1)
  e.keys('dP')
  hunks(0)
  e.equal(e.read('a.txt'), 'ONE\n-\n-\nthird\n')
end

function scenarios.conflict()
  e.ex('edit a.txt')
  e.say('edit')
  hunks(1)
  e.keys('A and mine<Esc>do')
  e.answer('Revert anyway', 'n')
  e.see('Nothing was undone')
  e.idle()
  e.equal(e.eval('getline(1)'), 'ONE and mine')
  e.keys('do')
  e.answer('Revert anyway', 'y')
  e.becomes('getline(1)', 'one')
  e.idle()
  e.ex('Belay redo')
  e.becomes('getline(1)', 'ONE and mine')
end

function scenarios.long_line()
  e.ex('edit a.txt')
  e.ex('Belay chat edit')
  e.see('Done.', '語語 the old ending')
  e.resize(80, 24)
  e.lose('語語 the old')
  e.see('ending')
end

function scenarios.files()
  e.say('move and delete')
  hunks(2)
  e.ex('Belay next')
  e.see('This file was deleted', 'farewell')
  e.keys('do')
  e.becomes('expand("%:t")', 'gone.txt')
  e.equal(e.read('gone.txt'), 'farewell\n')
  hunks(1)
  go(']c', 'new.txt', 1)
  e.see('Moved from old.txt')
  e.keys('do')
  hunks(0)
  e.becomes('bufname()', 'old.txt')
  e.equal({ e.read('old.txt'), vim.fn.filereadable('new.txt') }, { 'moving\n', 0 })
end

e.play(scenarios)
