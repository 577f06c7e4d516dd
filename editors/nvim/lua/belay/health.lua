local M = {}

function M.check()
  local health = vim.health
  health.start('belay')
  if vim.fn.has('nvim-0.11') == 0 then
    return health.error('The plugin needs Neovim 0.11 or later.')
  end

  local config, faults = require('belay.config').get()
  for _, fault in ipairs(faults) do
    health.warn(fault, 'See :help belay-options')
  end
  local program = config.cmd[1] or ''
  if vim.fn.executable(program) == 0 then
    return health.error(
      ('Cannot find %q.'):format(program),
      'Put it on your PATH, or set `cmd`: see :help belay-options'
    )
  end
  health.ok(
    ('%s at %s'):format(vim.trim(vim.system({ program, 'version' }):wait().stdout or ''), vim.fn.exepath(program))
  )

  -- The server itself is asked, as it alone has all the settings. No model is called.
  local project, answer = require('belay.projects').current(), nil
  project:request('belay/models', {}, function(choice)
    answer = choice
  end, function(why)
    answer = { current = '', fault = why }
  end)
  vim.wait(10000, function()
    return answer ~= nil
  end)
  if answer and answer.current ~= '' then
    health.ok(
      vim.trim(('The server runs for %s. The model is %s. %s'):format(project.root, answer.current, answer.fault or ''))
    )
  else
    health.error(answer and answer.fault or 'The server does not answer.')
  end
  if project.status.sandbox then
    (vim.startswith(project.status.sandbox, 'none') and health.warn or health.ok)('Sandbox: ' .. project.status.sandbox)
  end
end

return M
