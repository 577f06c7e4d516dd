-- Choosing among sessions, models and notes, and editing the notes.
local ui = require('belay.ui')

local M = {}

---@param project belay.Project
---@param query string
function M.sessions(project, query)
  project:request('belay/sessions', { query = query }, function(sessions)
    sessions = vim.tbl_filter(function(session)
      return not session.archived or query ~= ''
    end, sessions)
    if not sessions[1] then
      return ui.notify('no session was found')
    end
    vim.ui.select(sessions, {
      prompt = 'Resume a session',
      format_item = function(session)
        return ('%s  %s'):format(session.updated:sub(1, 10), session.title)
      end,
    }, function(session)
      if session then
        project.chat:show()
        project:use_session(session.id)
      end
    end)
  end)
end

---@param project belay.Project
function M.models(project)
  project:request('belay/models', {}, function(found)
    local choices = {}
    for _, model in ipairs(found.models) do
      table.insert(choices, { model = model })
    end
    for _, provider in ipairs(found.providers) do
      table.insert(choices, { provider = provider })
    end
    local other = {}
    table.insert(choices, other)
    if found.fault then
      project.transcript:notice(found.fault)
    end
    vim.ui.select(choices, {
      prompt = found.current ~= '' and ui.one_line('Use a model in place of ' .. found.current) or 'Use a model',
      format_item = function(choice)
        return ui.one_line(choice.model or choice.provider and 'Provider: ' .. choice.provider or 'Type a name')
      end,
    }, function(choice)
      if choice == other then
        vim.ui.input({ prompt = 'Model: ' }, function(name)
          if name and vim.trim(name) ~= '' then
            project:set_model({ model = vim.trim(name) })
          end
        end)
      elseif choice then
        project:set_model(choice)
      end
    end)
  end)
end

---Opens the notes as Markdown. Writing the buffer stores them.
---@param project belay.Project
function M.edit_notes(project)
  local name = 'belay://' .. project.root .. '/notes'
  project:request('belay/notes', {}, function(notes)
    local buf = vim.fn.bufadd(name)
    if vim.fn.bufwinid(buf) == -1 then
      ui.leave_chat()
      vim.bo[buf].buftype, vim.bo[buf].swapfile, vim.bo[buf].modeline = 'acwrite', false, false
      vim.api.nvim_open_win(buf, true, { split = 'below' })
    end
    vim.api.nvim_set_current_win(vim.fn.bufwinid(buf))
    if vim.bo[buf].modified then
      return
    end

    local function fill(markdown)
      vim.b[buf].belay_stored = markdown
      vim.api.nvim_buf_set_lines(buf, 0, -1, false, ui.lines(markdown))
      vim.bo[buf].modified = false
    end
    fill(notes.markdown)
    vim.b[buf].belay_root, vim.bo[buf].filetype = project.root, 'markdown'
    vim.api.nvim_clear_autocmds({ buffer = buf, event = 'BufWriteCmd' })
    vim.api.nvim_create_autocmd('BufWriteCmd', {
      buffer = buf,
      callback = function()
        local done = false
        local params = {
          before = vim.b[buf].belay_stored,
          after = table.concat(vim.api.nvim_buf_get_lines(buf, 0, -1, false), '\n'),
        }
        project:request('belay/editNotes', params, function(stored)
          done = true
          if ui.loaded(buf) then
            fill(stored.markdown)
          end
        end, function(why)
          done = true
          ui.warn(why)
        end)
        vim.wait(5000, function() -- so that :wq knows whether it worked
          return done
        end)
      end,
    })
  end)
end

---@param project belay.Project
function M.memory(project)
  project:request('belay/notes', {}, function(result)
    local edit = {}
    vim.ui.select({ edit, unpack(result.notes) }, {
      prompt = 'Notes',
      format_item = function(note)
        return note == edit and 'Edit all the notes'
          or ('%s%s: %s'):format(note.scope, note.pending and ', pending' or '', note.content)
      end,
    }, function(note)
      if note == edit then
        M.edit_notes(project)
      elseif note then
        vim.ui.select({ note.pending and 'Keep' or 'Edit', 'Delete' }, { prompt = note.content }, function(choice)
          if choice == 'Edit' then
            M.edit_notes(project)
          elseif choice then
            project:request(choice == 'Keep' and 'belay/keepNote' or 'belay/deleteNote', { id = note.id }, function()
              project:inform(choice == 'Keep' and 'Kept the note.' or 'Deleted the note.')
            end)
          end
        end)
      end
    end)
  end)
end

return M
