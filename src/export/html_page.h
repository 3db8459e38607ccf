/* The text of the page around its data. cmake/EmbedViewer.cmake makes it from viewer/. */
#pragma once

extern const unsigned char rt_html_before_profile[];
extern const unsigned char rt_html_after_profile[];
