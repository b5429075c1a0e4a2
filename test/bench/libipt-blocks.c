/* Counts a raw trace's instructions with libipt's block decoder.
 * usage: libipt-blocks TRACE [FILE OFFSET SIZE ADDRESS]... */
#include <fcntl.h>
#include <intel-pt.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

static unsigned long long instructions, errors;

static int decode_until_error(struct pt_block_decoder *decoder, int status)
{
	while (status >= 0) {
		if (status & pts_event_pending) {
			struct pt_event event;
			status = pt_blk_event(decoder, &event, sizeof event);
		} else {
			struct pt_block block = { 0 };
			status = pt_blk_next(decoder, &block, sizeof block);
			instructions += block.ninsn;
		}
	}
	return status;
}

int main(int argc, char **argv)
{
	struct stat info;
	struct pt_config config;
	int fd = open(argv[1], O_RDONLY);

	if (fd < 0 || fstat(fd, &info))
		return perror(argv[1]), 1;
	pt_config_init(&config);
	config.begin = mmap(NULL, info.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	config.end = config.begin + info.st_size;

	struct pt_block_decoder *decoder = pt_blk_alloc_decoder(&config);
	struct pt_image_section_cache *cache = pt_iscache_alloc(NULL);
	pt_iscache_set_limit(cache, 1ull << 32);
	for (int i = 2; i + 3 < argc; i += 4) {
		int id = pt_iscache_add_file(cache, argv[i], strtoull(argv[i + 1], NULL, 0), strtoull(argv[i + 2], NULL, 0),
					     strtoull(argv[i + 3], NULL, 0));
		if (id > 0)
			pt_image_add_cached(pt_blk_get_image(decoder), cache, id, NULL);
	}

	for (int status; (status = pt_blk_sync_forward(decoder)) != -pte_eos; errors++)
		if (decode_until_error(decoder, status) == -pte_eos)
			break;
	printf("%llu %llu\n", instructions, errors);
	return 0;
}
