SELECT id, payload->>'kind' AS kind FROM events;
