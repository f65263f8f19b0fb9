mine();
