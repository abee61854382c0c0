"""How the stage's surfaces look: textures, normals, materials and lights. Nothing here affects the physics."""
