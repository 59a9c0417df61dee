"""Operations that only move values, and the flat images that pad a batch. They are recorded."""
