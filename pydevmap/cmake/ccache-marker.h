/* Never compiled. When ccache runs in front of pydevmap-cc, the wrapper names this file in the
   preprocessed text of OpenMP sources. ccache finds __TIME__ here and so preprocesses each time,
   which lets the wrapper tell it about a new model, new pins or new PYDEVMAP_FLAGS. */
