-- Draws hunks in buffers: the new lines are highlighted, and the removed ones stand above them.
local ui = require('belay.ui')

local M = {}

local ns = vim.api.nvim_create_namespace('belay.review')

---How much of a hunk's removed text is shown: its lines, and the bytes of each.
local OLD_LINES, OLD_BYTES = 500, 2000

---Returns the width at which removed lines must be broken to be seen in all of a buffer's windows that wrap.
---@param buf integer
---@return integer?
local function wrap_width(buf)
  local width
  for _, win in ipairs(vim.fn.win_findbuf(buf)) do
    local info = vim.fn.getwininfo(win)[1]
    -- The sign column may be about to appear.
    width = vim.wo[win].wrap and math.min(width or math.huge, math.max(10, info.width - info.textoff - 2)) or width
  end
  return width
end

---Returns the lines that stand above a hunk.
---@param hunk belay.Hunk
---@param buf integer
---@return table[]
local function lines_above(hunk, buf)
  local old, lines = hunk.oldText ~= '' and ui.lines(hunk.oldText) or {}, {}
  local width, padding = wrap_width(buf), (' '):rep(vim.o.columns)
  for _, line in ipairs(vim.list_slice(old, 1, OLD_LINES)) do
    line = line:sub(1, OLD_BYTES):gsub('\t', (' '):rep(vim.bo[buf].tabstop)):gsub('%z', '^@')
    repeat
      local piece = width and vim.fn.matchstr(line, ('^.\\{-1,}\\ze\\%%(.\\%%>%dv\\|$\\)'):format(width + 1)) or line
      table.insert(lines, { { piece .. padding, 'BelayRemoved' } })
      line = line:sub(#piece + 1)
    until line == '' or piece == ''
  end
  if #old > OLD_LINES then
    table.insert(lines, { { ('… and %d more'):format(#old - OLD_LINES), 'BelayRemoved' } })
  end
  if hunk.fromUri then
    local from = vim.fn.fnamemodify(vim.uri_to_fname(hunk.fromUri), ':~:.')
    table.insert(lines, 1, { { 'Moved from ' .. from, 'BelayNotice' } })
  end
  return lines
end

---Scrolls what stands above the first line into the current window, as Neovim does not do that by itself.
local function show_top()
  if vim.fn.line('w0') == 1 then
    local above = vim.api.nvim_win_text_height(0, { end_row = 0 }).fill
    local room = vim.fn.winheight(0) - vim.fn.winline() + vim.fn.winsaveview().topfill
    vim.fn.winrestview({ topfill = math.max(0, math.min(above, room)) })
  end
end

---@param buf integer
---@param hunks belay.Hunk[]
function M.draw(buf, hunks)
  vim.api.nvim_buf_clear_namespace(buf, ns, 0, -1)
  local group = vim.api.nvim_create_augroup('belay.marks.' .. buf, { clear = true })
  local count = vim.api.nvim_buf_line_count(buf)
  for _, hunk in ipairs(hunks) do
    if hunk.status ~= 'deleted' then
      hunk.buf = buf
      hunk.mark = vim.api.nvim_buf_set_extmark(buf, ns, math.min(hunk.line, count - 1), 0, {
        end_row = math.min(hunk.line + math.max(hunk.lines - 1, 0), count - 1),
        line_hl_group = hunk.lines > 0 and 'BelayAdded' or nil,
        sign_text = '▎',
        sign_hl_group = hunk.lines > 0 and 'Added' or hunk.fromUri and 'Changed' or 'Removed',
        virt_lines = lines_above(hunk, buf),
        virt_lines_overflow = 'scroll',
        virt_lines_above = hunk.line < count,
      })
    end
  end
  if hunks[1] then
    local width = wrap_width(buf)
    vim.api.nvim_create_autocmd({ 'WinResized', 'BufWinEnter' }, {
      group = group,
      callback = function()
        if ui.loaded(buf) and wrap_width(buf) ~= width then
          for _, hunk in ipairs(hunks) do
            hunk.line = M.span(hunk) - 1
          end
          M.draw(buf, hunks)
        end
      end,
    })
  end
  if hunks[1] and hunks[1].line == 0 then
    vim.api.nvim_create_autocmd({ 'CursorMoved', 'BufWinEnter' }, { group = group, buffer = buf, callback = show_top })
    for _, win in ipairs(vim.fn.win_findbuf(buf)) do
      vim.api.nvim_win_call(win, show_top)
    end
  end
end

---Returns a hunk's first and last line as they now are, from one.
---@param hunk belay.Hunk
---@return integer, integer
function M.span(hunk)
  local mark = ui.loaded(hunk.buf) and vim.api.nvim_buf_get_extmark_by_id(hunk.buf, ns, hunk.mark, { details = true })
    or {}
  local first = mark[1] or hunk.line
  return first + 1, (mark[3] and mark[3].end_row or first) + 1
end

---Puts the cursor on a hunk of the current buffer, with its removed lines in view.
---@param hunk belay.Hunk
function M.reveal(hunk)
  vim.fn.cursor(M.span(hunk), 1)
  vim.cmd('normal! zvzz')
  show_top()
end

---Returns a buffer that shows what a deleted file held, in which that hunk can be reviewed like any other.
---@param hunk belay.Hunk
---@param root string
---@return integer
function M.show_deleted(hunk, root)
  local buf = vim.iter(vim.api.nvim_list_bufs()):find(function(candidate)
    return ui.loaded(candidate) and vim.b[candidate].belay_deleted == hunk.path
  end) or ui.scratch('belay://' .. hunk.path .. ' (deleted)')
  vim.b[buf].belay_root, vim.b[buf].belay_deleted = root, hunk.path
  local lines = ui.lines(hunk.oldText)
  ui.write(buf, 0, lines)
  vim.api.nvim_buf_clear_namespace(buf, ns, 0, -1)
  vim.api.nvim_buf_set_extmark(buf, ns, 0, 0, {
    end_row = #lines - 1,
    line_hl_group = 'BelayRemoved',
    sign_text = '▎',
    sign_hl_group = 'Removed',
    virt_text = { { ' This file was deleted ', 'BelayNotice' } },
    virt_text_pos = 'right_align',
  })
  return buf
end

return M
